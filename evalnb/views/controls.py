"""What evalnb's widgets are made of."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import ipywidgets
from markupsafe import Markup

from evalnb.project.language import language, speaking
from evalnb.records import EvalnbError
from evalnb.views.html import fragment


class Panel(ipywidgets.VBox):  # type: ignore[misc]
    """A box of controls whose handlers speak the project's language, and whose mistakes show in `message`."""

    def __init__(self) -> None:
        super().__init__()
        self.message = styled(ipywidgets.HTML(), "ev-message")
        self._language = language()
        self._busy = False

    def on(self, control: Any, handler: Callable[[], None]) -> None:
        """Call `handler` when a person clicks or changes a control, but not when another handler changes it."""

        def handle(_: object) -> None:
            if not self._busy:
                self.say("")
                with self.updating():
                    try:
                        handler()
                    except (EvalnbError, OSError) as error:  # JupyterLab would put it in a log that nobody has open
                        self.say(str(error), "warn")

        if isinstance(control, ipywidgets.Button):
            control.on_click(handle)
        else:
            control.observe(handle, "value")

    @contextmanager
    def updating(self) -> Iterator[None]:
        """Change controls without setting off their handlers."""
        busy, self._busy = self._busy, True
        try:
            with speaking(self._language):
                yield
        finally:
            self._busy = busy

    def say(self, text: str, tone: str = "better") -> None:
        """Show what came of an action; nothing for empty text."""
        notice = Markup('<p class="ev-notice ev-{}" role="status">{}</p>').format(tone, text)
        self.message.value = fragment(notice) if text else ""


def styled(widget: Any, *classes: str) -> Any:
    """A widget with classes of `assets/widget.css`."""
    for name in classes:
        widget.add_class(name)
    return widget


def bar(*controls: Any) -> Any:
    """Controls in a line that wraps."""
    return styled(ipywidgets.HBox(controls), "ev-bar")


def offer(dropdown: Any, options: list[tuple[str, Any]], value: Any) -> None:
    """Set a dropdown's options, and choose `value` if it is among them, or else the first."""
    values = [each for _, each in options]
    with dropdown.hold_sync():
        dropdown.options = options
        dropdown.index = values.index(value) if value in values else 0 if options else None


def set_visible(widget: Any, visible: object) -> None:
    """Show a control, or take it out of the layout."""
    widget.layout.display = None if visible else "none"


def heading(text: str) -> Any:
    """A section's title, as the static views draw it."""
    return ipywidgets.HTML(fragment(Markup("<h2>{}</h2>").format(text)))
