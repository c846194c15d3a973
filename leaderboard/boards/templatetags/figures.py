"""Numbers as a journal sets them: a true minus sign, and never a negative zero."""

from django import template

register = template.Library()

_MINUS = "\N{MINUS SIGN}"


@register.filter
def number(value: float | None, digits: int = 3) -> str:
    return "\N{EN DASH}" if value is None else f"{value:z.{digits}f}".replace("-", _MINUS)


@register.filter
def signed(value: float | None, digits: int = 3) -> str:
    plus = "+" if value is not None and round(value, digits) > 0 else ""
    return plus + number(value, digits)


@register.filter
def interval(ends: list[float] | None, digits: int = 3) -> str:
    return " to ".join(number(end, digits) for end in ends or ())


@register.filter
def significant(value: float | None) -> str:
    return number(None) if value is None else f"{value:z#.3g}".replace("-", _MINUS)


@register.filter
def of(numbers: dict[str, float | None], name: str) -> float | None:
    return numbers[name]


@register.filter
def how_many(ends: list[int]) -> str:
    """Cells per perturbation, from the fewest to the most."""
    span = " to ".join(f"{end:,}" for end in dict.fromkeys(ends))
    return f"{span} cell{'' if span == '1' else 's'}"
