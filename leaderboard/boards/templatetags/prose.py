"""Organisers' Markdown. HTML in it stays text, and it can load nothing from another host."""

from django import template
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

register = template.Library()
_PARSER = MarkdownIt("js-default").disable("image")


@register.filter
def markdown(text: str) -> SafeString:
    """Its headings come under the page's own."""
    tokens = _PARSER.parse(text)
    headings = [token for token in tokens if token.type in ("heading_open", "heading_close")]
    shift = 2 - min((int(token.tag[1]) for token in headings), default=2)
    for token in headings:
        token.tag = f"h{min(int(token.tag[1]) + shift, 6)}"
    return SafeString(_PARSER.renderer.render(tokens, _PARSER.options, {}))
