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
