import pytest

from bakeoff.config.escaping import as_text_cell


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1x", "-"])
def test_a_formula_becomes_text(text):
    assert as_text_cell(text) == f"'{text}"


@pytest.mark.parametrize("text", ["-1", "+2.5", "-1e-3", "<=50K", "C++", "", "a=b"])
def test_numbers_and_words_stay(text):
    assert as_text_cell(text) == text
