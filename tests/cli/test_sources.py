"""Formats, compression, globs, standard input and column names."""

import bz2
import gzip
import io
import json
import lzma
import subprocess
import sys
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = {"y": [1, 2, 4], "p": [1.5, 1.75, 1.0]}
RESULT = {"n": 3, "skipped": 0, "metrics": {"mae": 1.25}}
MAE = "--y-true y --y-pred p --metrics mae"


def parquet(columns):
    sink = io.BytesIO()
    pq.write_table(pa.table(columns), sink)
    return sink.getvalue()


def feather(columns):
    sink = io.BytesIO()
    table = pa.table(columns)
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_table(table, max_chunksize=2)
    return sink.getvalue()


def json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


FORMATS = {
    "csv": b"y,p\n1,1.5\n2,1.75\n4,1\n",
    "tsv": b"y\tp\n1\t1.5\n2\t1.75\n4\t1\n",
    "jsonl": b'{"y":1,"p":1.5}\n{"y":2,"p":1.75}\n{"p":1,"y":4}\n',
    "parquet": parquet(ROWS),
    "feather": feather(ROWS),
}
CODECS = {
    "": bytes,
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    ".lz4": lambda data: pa.compress(data, "lz4", asbytes=True),
}


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_and_compression_gives_one_result(cli, kind, codec):
    content = CODECS[codec](FORMATS[kind])
    assert cli.score(content, "--metrics mae", name=f"f.{kind}{codec}".upper()) == RESULT
    assert cli.score(content, "--metrics mae --format", kind + codec, name="f") == RESULT


@pytest.mark.parametrize("codec", [codec for codec in CODECS if codec])
def test_a_truncated_archive_is_refused(cli, codec):
    content = CODECS[codec](b"y,p\n" + b"".join(b"%d,1\n" % i for i in range(50_000)))
    cut = content[: len(content) * 3 // 4]
    assert "cannot be read" in cli.refuses(cut, "--metrics mae --skip-invalid", name=f"f{codec}")


@pytest.mark.parametrize("codec", [codec for codec in CODECS if codec])
@pytest.mark.parametrize("flaw", ["none", "padding", "damage"])
def test_no_member_of_a_joined_archive_is_dropped(cli, codec, flaw):
    member = CODECS[codec](FORMATS["csv"])
    second = {"none": member, "padding": bytes(8) + member, "damage": b"??" + member[2:]}[flaw]
    if flaw == "none" or (flaw, codec) == ("padding", ".xz"):
        assert cli.score(member + second, "--metrics mae", name=f"f.csv{codec}")["n"] == 6
    else:
        assert "cannot be read" in cli.refuses(member + second, "--metrics mae", name=f"f{codec}")


@pytest.mark.parametrize("kind", ["parquet", "feather"])
def test_a_binary_file_needs_no_extension(cli, kind):
    assert cli.score(FORMATS[kind], "--metrics mae", name="000000_0") == RESULT


NESTED = [
    {"y": y, "out": {"x": [1], "last": {"p": p}}} for y, p in zip(*ROWS.values(), strict=True)
]


@pytest.mark.usefixtures("any_blocks")
@pytest.mark.parametrize("kind", ["parquet", "feather", "jsonl"])
def test_a_nested_field_is_a_column(cli, kind):
    rows = [*NESTED, {"y": 1, "out": None}]
    write = {"parquet": parquet, "feather": feather}.get(kind)
    content = write(pa.Table.from_pylist(rows)) if write else json_lines(*rows)
    result = cli.score(
        content, "--y-pred out.last.p --metrics mae --skip-invalid", name=f"f.{kind}"
    )
    assert result == RESULT | {"skipped": 1}


def test_a_star_takes_the_fields_of_an_object_for_classes(cli):
    content = json_lines({"y": "cat", "p": {"cat": 0.9, "dog": 0.1}})
    result = cli.score(content, "--y-pred p.* --metrics accuracy", name="f.jsonl")
    assert result["metrics"] == {"accuracy": 1}


@pytest.mark.parametrize("note", [{}, {"note": 1}], ids=["one type", "mixed types"])
def test_a_class_that_the_first_lines_lack_is_not_passed_over(cli, note):
    early = {"y": "cat", "p": {"cat": 0.9, "dog": 0.1}, "note": "text"}
    late = {"y": "cat", "p": {"cat": 0.02, "dog": 0.01, "fox": 0.97}, "other": 1, **note}
    arguments = "--y-pred p.* --metrics accuracy"
    message = cli.refuses(json_lines(*[early] * 1000, late), arguments, name="f.jsonl")
    assert "'p.fox' matches 'p.*'" in message
    early["p"]["fox"] = 0
    result = cli.score(json_lines(*[early] * 1000, late), arguments, name="f.jsonl")
    assert result["metrics"] == {"accuracy": 1000 / 1001}


def test_a_broken_parquet_file_is_refused(cli):
    message = cli.refuses(FORMATS["parquet"][:-20], "--metrics mae", name="f.parquet")
    assert "f.parquet: cannot be read" in message


@pytest.mark.parametrize("kind", ["csv", "jsonl.gz", "parquet"])
def test_standard_input_may_be_a_pipe(kind):
    content = gzip.compress(FORMATS["jsonl"]) if kind == "jsonl.gz" else FORMATS[kind]
    arguments = f"score - {MAE} --json" + ("" if kind == "csv" else f" --format {kind}")
    command = [sys.executable, "-m", "streameval", *arguments.split()]
    root = Path(__file__).parents[2]
    assert json.loads(subprocess.check_output(command, input=content, cwd=root)) == RESULT


def test_globs_take_files_of_any_format_and_column_order(cli):
    Path("days/old").mkdir(parents=True)
    cli.write("P;Y\n1.5;1\n", "days/1.csv")
    cli.write(json_lines({"y": 2, "p": 1.75}), "days/2.jsonl")
    cli.write(parquet({"y": [4], "p": [1]}), "days/old/3.parquet")
    assert cli.json("score days/**", MAE) == RESULT


def test_a_files_own_name_is_not_a_pattern(cli):
    cli.write("y,p\n9,0\n", "f1.csv")
    assert cli.score(FORMATS["csv"], "--metrics mae", name="f[1].csv") == RESULT


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ("f.csv *.csv", "named twice"),
        ("f.csv nothing*.csv", "no file matches nothing*.csv"),
        ("s3://bucket/f.csv", "not a local file"),
        ("f.csv --format xlsx", "--format takes"),
    ],
)
def test_what_is_no_readable_file_is_refused(cli, files, message):
    cli.write(FORMATS["csv"])
    assert message in cli.refusal("score", files, MAE)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_wrong_column_name_lists_the_columns(cli, kind):
    message = cli.refuses(FORMATS[kind], "--metrics mae --weight size", name=f"f.{kind}")
    assert "no column 'size' for --weight. The columns are 'y', 'p'" in message


def test_the_columns_listed_are_the_headers_not_the_titles(cli):
    assert "are 'a', 'b' (line 2)" in cli.refuses("Title,\na,b\n1,2\n", "--metrics mae")


@pytest.mark.parametrize("name", ['x"); DROP TABLE t; --', "price, net", "a.b", "p*", "größe"])
def test_a_column_may_have_any_name(cli, name):
    escaped = name.replace('"', '""')
    cli.write(f'y,"{escaped}"\n1,3\n')
    cli.write(json_lines({"y": 1, name: 3}), "f.jsonl")
    cli.write(parquet({"y": [1], name: [3]}), "f.parquet")
    result = cli.json("score f.* --y-true y --metrics mae", ["--y-pred", name])
    assert (result["n"], result["metrics"]) == (3, {"mae": 2})


def test_letter_case_tells_columns_apart(cli):
    assert cli.score("Y,y,p\n9,1,3\n", "--metrics mae")["metrics"] == {"mae": 2}


@pytest.mark.parametrize("name", ["f.csv", "f.parquet", "f.feather"])
def test_one_of_two_different_columns_with_one_name_can_be_chosen(cli, name):
    table = pa.table([[1], [3], [9]], names=["y", "p", "p"])
    content = {"f.parquet": parquet, "f.feather": feather}.get(name, lambda _: "y,p,p\n1,3,9\n")
    message = cli.refuses(content(table), "--metrics mae", name=name)
    assert "columns 2 and 3" in message
    assert "'p#1' or 'p#2'" in message
    for choice, error in (("p#1", 2), ("p#2", 8)):
        result = cli.score(content(table), "--metrics mae --y-pred", choice, name=name)
        assert result["metrics"] == {"mae": error}


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_fractions_after_many_integers_are_not_rounded(cli, kind):
    line = "{},0\n" if kind == "csv" else '{{"y":{},"p":0}}\n'
    content = "y,p\n" * (kind == "csv") + line.format(0) * 300_000 + line.format(0.25)
    result = cli.score(content, "--metrics max_error", name=f"f.{kind}")
    assert (result["n"], result["metrics"]) == (300_001, {"max_error": 0.25})


@pytest.mark.usefixtures("any_blocks")
class TestJsonLines:
    def test_types_may_change_from_line_to_line(self, cli):
        content = json_lines(
            {"y": True, "p": 1.5, "x": 1}, {"y": 2, "p": "1.75", "x": {}}, {"y": 4.0, "p": 1}
        )
        content = "\ufeff" + content.replace("\n", "\r\n  \r\n")
        assert cli.score(content, "--metrics mae", name="f.jsonl") == RESULT

    @pytest.mark.parametrize(
        "line",
        ['{"y":1,"p":NaN}', '{"y":1}', '{"y":1,"p":"n/a"}', '{"y":1,"p":{}}', '{"y":1,', "null"],
    )
    def test_a_bad_line_is_named_or_skipped(self, cli, line):
        content = FORMATS["jsonl"].decode() + f"\n{line}\n"
        assert "line 5" in cli.refuses(content, "--metrics mae", name="f.jsonl")
        result = cli.score(content, "--metrics mae --skip-invalid", name="f.jsonl")
        assert result == RESULT | {"skipped": 1}

    def test_long_ids_stay_apart(self, cli):
        content = json_lines(*({"y": 1, "p": 1, "id": 2**60 + i} for i in range(2)))
        groups = cli.score(content, "--metrics mae --by id", name="f.jsonl")["groups"]
        assert [group["group"]["id"] for group in groups] == [str(2**60), str(2**60 + 1)]

    def test_an_array_is_not_json_lines(self, cli):
        assert "JSON Lines" in cli.refuses('[{"y":1,"p":1}]', "--metrics mae", name="f.json")


@pytest.mark.usefixtures("any_blocks")
class TestParquet:
    @pytest.mark.parametrize(
        "values",
        [
            pa.array(ROWS["p"], pa.float32()),
            pa.array(ROWS["p"]).cast(pa.float16()),
            pa.array([Decimal("1.5"), Decimal("1.75"), Decimal(1)]),
            pa.array(["1.5", "1.75", "1"]),
            pa.array(["1.5", "1.75", "1"], pa.large_string()).dictionary_encode(),
        ],
        ids=lambda values: str(values.type),
    )
    def test_any_type_of_number(self, cli, values):
        content = parquet(ROWS | {"p": values})
        assert cli.score(content, "--metrics mae", name="f.parquet") == RESULT

    def test_uuids_name_groups_as_they_do_in_text(self, cli):
        content = parquet(ROWS | {"id": pa.array([UUID(int=7).bytes] * 3, pa.uuid())})
        (group,) = cli.score(content, "--metrics mae --by id", name="f.parquet")["groups"]
        assert group["group"] == {"id": str(UUID(int=7))}

    def test_a_null_names_its_row(self, cli):
        content = parquet(ROWS | {"y": [1, 2, None]})
        message = cli.refuses(content, "--metrics mae", name="f.parquet")
        assert "f.parquet: row 3, column 'y': an empty value" in message

    @pytest.mark.parametrize("task", ["regression", "binary", "multiclass"])
    @pytest.mark.parametrize("kind", [None, pa.map_(pa.string(), pa.float64())])
    def test_a_column_of_structs_or_maps_is_refused(self, cli, task, kind):
        content = parquet({"y": [1], "p": pa.array([{"a": 1}], kind)})
        assert "column 'p'" in cli.refuses(content, "--task", task, name="f.parquet")


def test_a_feather_file_from_polars_with_categories(cli):
    frame = pl.DataFrame({"y": ["a", "b"], "p": ["a", "a"]}, {"y": pl.Categorical, "p": pl.String})
    frame.write_ipc("f.arrow", compression="zstd")
    result = cli.json("score f.arrow --y-true y --y-pred p --metrics accuracy --by y")
    assert [group["metrics"]["accuracy"] for group in result["groups"]] == [1, 0]
