"""Text is numbered straight from Arrow's memory, in each of its layouts."""

import polars as pl
import pyarrow as pa
import pytest

import streameval as se
from streameval.intake import texts
from streameval.intake.texts import TextCodes

# Texts of every size around the limits of a word and of a view, which differ in just one byte.
SIZES = range(42)
ALIKE = ["x" * at + "y" + "x" * (size - at - 1) for size in SIZES for at in range(size)]
TEXTS = [None, *ALIKE, *("x" * size for size in SIZES), *("\0" * size for size in SIZES), "猫é"]
CARRIERS = {
    "string": lambda values: pa.chunked_array([values], pa.string()),
    "large string": lambda values: pa.chunked_array([values], pa.large_string()),
    "view": lambda values: pa.chunked_array([values], pa.string_view()),
    "Polars": lambda values: pl.Series(values, dtype=pl.String),
}


def decoded(codes, column):
    return [codes.texts[code] for code in codes.encode(column)]


@pytest.mark.parametrize("carry", CARRIERS.values(), ids=CARRIERS)
@pytest.mark.parametrize("start", [0, 3, 13])
def test_each_text_has_one_number_in_any_slice(carry, start):
    codes, values = TextCodes(), TEXTS * 2
    assert decoded(codes, carry(values)[start:]) == values[start:]
    assert len(codes.texts) == len(set(TEXTS))


def test_a_text_keeps_its_number_from_one_layout_to_the_next():
    codes = TextCodes()
    for carry in CARRIERS.values():
        assert decoded(codes, carry(TEXTS[::-1])) == TEXTS[::-1]
    assert len(codes.texts) == len(set(TEXTS))


def test_chunks_are_read_in_turn():
    chunks = [["a", None], [], [None, None], ["a long text, which no view holds", "a"]]
    whole = [text for chunk in chunks for text in chunk]
    assert decoded(TextCodes(), pa.chunked_array(chunks, pa.string())) == whole
    parts = [pl.Series(chunk, dtype=pl.String) for chunk in chunks]
    assert decoded(TextCodes(), pl.concat(parts, rechunk=False)) == whole


@pytest.mark.large
@pytest.mark.parametrize("carry", CARRIERS.values(), ids=CARRIERS)
def test_many_texts_are_numbered_as_they_come_on_any_number_of_threads(carry):
    values = [
        f"{'long ' * (i % 3)}text {i * i % 20_011}" if i % 99 else None for i in range(150_000)
    ]
    try:
        for threads in (1, 3):
            se.set_num_threads(threads)
            codes = TextCodes()
            assert decoded(codes, carry(values)) == values
            assert codes.texts == list(dict.fromkeys(values))
    finally:
        se.set_num_threads(None)


@pytest.mark.skipif(se.compiled, reason="a compiled function cannot be replaced")
def test_texts_whose_hashes_collide_stay_apart(monkeypatch):
    monkeypatch.setattr(texts, "mixed", lambda head, tail: 7)
    codes = TextCodes()
    assert decoded(codes, CARRIERS["view"](TEXTS * 2)) == TEXTS * 2
    assert len(codes.texts) == len(set(TEXTS))


def test_a_column_of_another_type_is_refused():
    with pytest.raises(TypeError, match="as a column of text"):
        TextCodes().encode(pa.chunked_array([[1, 2]]))


@pytest.mark.parametrize("carry", CARRIERS.values(), ids=CARRIERS)
def test_a_null_is_a_missing_key_label_unit_and_category(carry):
    values, zeros = ["a", None, "b", "a"] * 150, [0.0] * 600

    def results(column):
        groups, drift = se.GroupBy(se.Mean()), se.PSI(column)
        labels, units = se.Accuracy(on_invalid="skip"), se.Jackknife(se.MAE(on_invalid="skip"))
        groups.update(range(600), by=column)
        labels.update(column, ["a"] * 600)
        units.update(range(600), zeros, unit=column)
        return groups.get(), drift.options, drift.score(column[:301]), labels.get(), units.n

    assert results(carry(values)) == results(values)
