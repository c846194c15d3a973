from typing import Any

from django import template
from django.urls import reverse

register = template.Library()


@register.inclusion_tag("parts/button.html", takes_context=True)
def button(
    context: template.Context, label: str, view: str, *args: object, **fields: object
) -> dict[str, Any]:
    """A form of one button, which posts `fields` to a view. `ask` is a question to confirm."""
    shown = {"label": label, "ask": fields.pop("ask", ""), "style": fields.pop("style", "quiet")}
    target = reverse(view, args=args)
    return shown | {"target": target, "fields": fields, "csrf_token": context.get("csrf_token")}


@register.inclusion_tag("parts/tab.html", takes_context=True)
def tab(
    context: template.Context, label: str, view: str, keep_phase: bool = True
) -> dict[str, Any]:
    place = context["place"]
    link = reverse(view, args=[place.challenge.slug]) + place.query * keep_phase
    return {"label": label, "link": link, "here": place.request.resolver_match.url_name == view}
