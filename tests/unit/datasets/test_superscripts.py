import pytest

from damt_bench.datasets.text.superscripts import lowered, raised


@pytest.mark.parametrize(
    ("text", "up", "down"),
    [
        ("6", "⁶", "₆"),
        ("\u22123", "⁻³", "₋₃"),
        ("1, 2", "¹, ²", "₁, ₂"),
        ("n+1", "ⁿ⁺¹", "ₙ₊₁"),
        ("st", "st", "st"),
        ("®", "®", "®"),
        ("x", "ˣ", "x"),
        ("2.5", None, None),
        ("1/2", None, None),
        ("٦", None, None),
    ],
)
def test_raised_or_lowered_text_never_becomes_another_number(text, up, down):
    assert (raised(text), lowered(text)) == (up, down)
