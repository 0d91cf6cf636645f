"""Filling in the Jinja templates, each of which lies beside the module that uses it."""

import re
from pathlib import Path

import jinja2


def as_markdown_text(text: object) -> str:
    """Text that no Markdown reader takes for a link, a tag, a table's edge or a new line."""
    return re.sub(
        r"[^\w ,.;%'-]|_|^[ -]|(?<=www)\.|(?<=\d)\.(?= )",
        lambda found: f"&#{ord(found[0])};",
        str(text),
    )


def render(beside: str, template: str, /, **values: object) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(beside).parent),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    templates.filters["text"] = as_markdown_text
    return templates.get_template(template).render(values)
