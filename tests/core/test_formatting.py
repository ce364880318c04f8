import pytest

from glassfit.core.formatting import amount, significant


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ((51_234.4,), "51,234"),
        ((999.7, 3), "1,000"),
        ((0.012345,), "0.01235"),
        ((-0.0,), "0"),
        ((1234.56, 5), "1234.6"),
        ((1234.56, 5, 0), "1,234.6"),
        ((2024, 3, 1e4), "2024"),
        ((1.23456e15,), "1.235e+15"),
    ],
)
def test_a_whole_part_is_written_in_full(arguments, text):
    assert significant(*arguments) == text


@pytest.mark.parametrize(
    ("value", "text"),
    [(51_234.4, "51,200"), (2020, "2020"), (-1.2345e-7, "-1.23e-07"), (1.2345e20, "1.23e+20")],
)
def test_an_amount_is_rounded_in_its_whole_part_too(value, text):
    assert amount(value) == text
