"""Showing results in a notebook: a widget while the kernel lives, and a static copy whenever it does not."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from evalnb.runs.lookup import RunLike
from evalnb.views.overview import Shown

if TYPE_CHECKING:
    from evalnb.views.explorer import Explorer

_WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def is_live() -> bool:
    """Whether a person is running this cell. JupyterLab offers the kernel its keyboard; papermill does not."""
    from IPython.core.getipython import get_ipython

    kernel = getattr(get_ipython(), "kernel", None)
    return bool(kernel and kernel.get_parent().get("content", {}).get("allow_stdin"))


def explore(*runs: Shown | RunLike) -> "Explorer":
    """The widget for a comparison, a verdict, a run, or a baseline and candidates named as for `compare`.

    With nothing given, it shows the latest run against its suite's baseline.
    """
    from evalnb.views.explorer import Explorer, to_show

    with connected_only_if_live():
        return Explorer(to_show(runs))


def display_comparison(shown: Shown) -> None:
    """Display a comparison, a verdict or a run as well as this kernel allows."""
    show(explore(shown) if is_live() else None, shown._repr_html_(), repr(shown))


def show(widget: Any, html: str, text: str) -> None:
    """Display a box of widgets with a static copy, of which a reader only ever sees one.

    The widget carries the rule that hides the copy, so the copy appears whenever the widget cannot be drawn. They are
    two outputs, as one that held both would show nothing when a trusted notebook is reopened.
    """
    from IPython.display import publish_display_data

    if widget is not None and is_live():
        import ipywidgets

        marker = f"ev-copy-{os.urandom(6).hex()}"
        hider = ipywidgets.HTML(f"<style>.{marker}, .jp-OutputArea-child:has(.{marker}) {{ display: none; }}</style>")
        hider.layout.display = "none"
        view = ipywidgets.VBox([hider, widget]).get_view_spec()
        publish_display_data({_WIDGET_VIEW: view, "text/html": "<span></span>"})  # type: ignore[no-untyped-call]
        dead = f".jp-OutputArea-child:has(+ .jp-OutputArea-child .{marker}):not(:has(.widget-box))"
        html = f'<div class="{marker}"><style>{dead} {{ display: none; }}</style>{html}</div>'
    publish_display_data({"text/html": html, "text/plain": text})  # type: ignore[no-untyped-call]


@contextmanager
def connected_only_if_live() -> Iterator[None]:
    """Make widgets in this block. Papermill saves each that announces itself, and exporting those needs the network."""
    import comm

    connect = comm.create_comm
    if not is_live():
        comm.create_comm = comm.DummyComm
    try:
        yield
    finally:
        comm.create_comm = connect
