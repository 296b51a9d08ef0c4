"""A folder is a data set, as Spark and Hive write it."""

from pathlib import Path

import pyarrow as pa
import pyarrow.dataset
import pytest

from tests.cli.test_sources import MAE, RESULT, ROWS, parquet


@pytest.fixture
def spark(cli):
    for name in ("day=1/part-0.parquet", "_temporary/0/part-0.parquet", ".old/part-0.parquet"):
        Path("out", name).parent.mkdir(parents=True)
        cli.write(parquet(ROWS), f"out/{name}")
    cli.write("", "out/_SUCCESS")
    cli.write("crc", "out/day=1/.part-0.parquet.crc")


@pytest.mark.usefixtures("spark")
@pytest.mark.parametrize(
    "names",
    [
        "out",
        "out/",
        "out/*",
        "out/**",
        "out/**/*.parquet",
        "./out/../out/*/*.parquet",
        "out/_SUCCESS out/_temporary out/day=1",
        "out/_temporary/0/part-0.parquet out/day=1/part-0.parquet",
    ],
)
def test_bookkeeping_and_hidden_files_are_passed_over(cli, names):
    assert cli.json("score", names, MAE) == RESULT


@pytest.mark.usefixtures("spark")
@pytest.mark.parametrize("names", ["out/_temporary", "out/_t*/*/*.parquet", "out/.old/*"])
def test_a_hidden_name_that_is_asked_for_is_read(cli, names):
    assert cli.json("score", names, MAE) == RESULT


@pytest.mark.parametrize("kind", ["parquet", "csv", "feather"])
@pytest.mark.parametrize("key", ["region", "_region"])
def test_hive_keys_are_columns(cli, kind, key):
    keys = {key: ["007", "a/b é", None], "day": ["2024-01-31"] * 3}
    pyarrow.dataset.write_dataset(
        pa.table(ROWS | keys), "out", format=kind, partitioning=[*keys], partitioning_flavor="hive"
    )
    result = cli.json("score out", MAE, "--time day --every 1d --by", key)
    found = {group["group"][key]: group["metrics"]["mae"] for group in result["groups"]}
    assert found == {"007": 0.5, "a/b é": 0.25, None: 3}
    assert [period["time"][:10] for period in result["series"]] == ["2024-01-31"]


def test_a_files_own_column_goes_before_a_folders_name(cli):
    Path("y=9").mkdir()
    assert cli.score(parquet(ROWS), "--metrics mae", name="y=9/f.parquet") == RESULT


def test_a_table_with_a_log_of_replaced_files_is_refused(cli):
    Path("out/_delta_log").mkdir(parents=True)
    cli.write(parquet(ROWS), "out/part-0.parquet")
    assert "Delta Lake" in cli.refusal("score out", MAE)


def test_an_empty_folder_is_refused_and_a_bad_file_is_named(cli):
    Path("out").mkdir()
    assert "has no files" in cli.refusal("score out", MAE)
    cli.write(parquet(ROWS), "out/1.parquet")
    cli.write("y,p\n1,x\n", "out/2.csv")
    assert "2.csv: row 1 (line 2)" in cli.refusal("score out", MAE)
