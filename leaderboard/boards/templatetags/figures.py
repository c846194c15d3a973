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
def of(by_name: dict[str, object], name: str) -> object:
    return by_name.get(name)


@register.filter
def how_many(ends: list[int]) -> str:
    """Cells per perturbation, from the fewest to the most."""
    span = " to ".join(f"{end:,}" for end in dict.fromkeys(ends))
    return f"{span} cell{'' if span == '1' else 's'}"


@register.filter
def percent(share: float | None) -> str:
    return number(None) if share is None else f"{share:.0%}"


@register.filter
def duration(seconds: float) -> str:
    size, unit = (3600, "h") if seconds >= 7200 else (60, "min") if seconds >= 120 else (1, "s")
    return f"{seconds / size:.0f} {unit}"
