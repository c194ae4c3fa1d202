"""Rendering templates, as a fragment for a notebook or as a page. Everything is escaped unless it is `Markup`."""

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from evalnb.project.language import cases_count, language, said, speaking, tr
from evalnb.records.wording import Text
from evalnb.version import __version__
from evalnb.views import numbers
from evalnb.views.tables import one_line

_HERE = Path(__file__).parent
_RULE = re.compile(r"^(?::where\(\.ev\) (\w+)|(\.[\w-]+)) \{([^}]*)\}", re.M)
_OPENING_TAG = re.compile(r'<(\w+)(?: class="([^"]*)")?(?: style="([^"]*)")?(?=[ >])')


@cache
def environment() -> jinja2.Environment:
    """The templates in `templates/`, with `tr`, `numbers` and the filters `one_line` and `cut` at hand."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: said(value) if value is None or isinstance(value, Text) else value,
    )
    templates.globals.update(
        tr=tr, numbers=numbers, cases_count=cases_count, asset=asset, language=language, version=__version__
    )
    templates.filters.update(one_line=one_line, cut=_cut)
    return templates


def _cut(text: str, longest: int | None) -> str:
    return text if longest is None or len(text) <= longest else text[:longest] + left_out(len(text) - longest)


def left_out(count: int) -> str:
    """What follows a text that was cut for a notebook's sake."""
    return tr("… [{n:,} more characters are in the report]", n=count)


@cache
def asset(name: str) -> Markup:
    """A stylesheet or script from `assets/`."""
    return Markup((_HERE / "assets" / name).read_text(encoding="utf-8"))


@speaking()
def render(template: str, /, **values: Any) -> Markup:
    """A template's HTML, styled by the classes of `assets/fragment.css`. Pass it to `fragment` or `page`."""
    return Markup(environment().get_template(template).render(values))


def fragment(body: str) -> str:
    """Rendered HTML for a notebook or a widget, with its styles inline, as an untrusted notebook drops `<style>`.

    In a template, write an element's `class` first and then any `style`.
    """
    # Without the two `ignore` classes, the text between two prices would be typeset as a formula.
    whole = f'<div class="ev mathjax_ignore tex2jax_ignore">{body}</div>'
    return _OPENING_TAG.sub(lambda tag: _styled(*tag.groups("")), whole)


def page(title: str, body: Markup) -> str:
    """Rendered HTML as a whole document that needs no network. Templates may extend `page.html` instead."""
    return str(render("page.html", title=title, body=body))


@cache
def _rules() -> list[tuple[str, str]]:
    return [(tag or name, " ".join(style.split())) for tag, name, style in _RULE.findall(str(asset("fragment.css")))]


@lru_cache(maxsize=1024)
def _styled(tag: str, classes: str, own: str) -> str:
    selectors = {tag, *(f".{name}" for name in classes.split())}
    style = "".join(style for selector, style in _rules() if selector in selectors) + own
    compact = style.replace("; ", ";").replace(": ", ":")
    return f"<{tag}" + (f' class="{classes}"' if classes else "") + (f' style="{compact}"' if style else "")
