"""A matplotlib figure as an image that suits light and dark pages and shows Chinese in the reader's own fonts."""

import io
import warnings
from base64 import b64encode
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import msgspec

from evalnb.views.tables import one_line, width

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INK = "#767d89"
"""As legible on white as on black, since an image cannot ask for the notebook's theme."""
WORSE, BETTER, ACCENT = "#e0484f", "#1f9d6b", "#3b82e6"
FONT_SIZE = 12

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "evalnb",
    "font.size": FONT_SIZE,
    "font.sans-serif": ["Helvetica Neue", "Segoe UI", "Arial", "Liberation Sans", "DejaVu Sans"],
    "text.parse_math": False,
    "axes.unicode_minus": False,
    "legend.frameon": False,
    "grid.alpha": 0.2,
    **{f"axes.spines.{side}": False for side in ("top", "right", "left", "bottom")},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), INK),
    "grid.color": INK,
}


class Chart(msgspec.Struct, frozen=True):
    """What the macro `chart` of `parts.html` shows. `description` says the same to someone who cannot see it."""

    title: str
    note: str
    description: str
    uri: str
    width: int
    height: int


def draw_chart(
    draw: "Callable[[Figure], object]", size: tuple[int, int], *, title: str, description: str, note: str = ""
) -> Chart:
    """Let `draw` fill a figure of `size` pixels, in which a point is a pixel. The user's own style has no effect."""
    import matplotlib
    from matplotlib.figure import Figure

    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    svg = io.BytesIO()
    with matplotlib.rc_context(defaults | _STYLE), warnings.catch_warnings():
        # The browser sets the text, so a glyph that matplotlib's fonts lack is no loss.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(size[0] / 72, size[1] / 72), dpi=72)
        draw(figure)
        figure.savefig(svg, format="svg", transparent=True, metadata=dict.fromkeys(("Date", "Creator", "Type")))
    return Chart(title, note, description, f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}", *size)


def label(text: str, columns: int = 22) -> str:
    """A user's text, safe in an SVG and at most so wide. The middle goes, as ids tend to differ at their ends."""
    line = one_line(text)
    kept = columns // 2
    shown = line
    while width(shown) > columns:
        shown, kept = f"{line[:kept]}…{line[-kept:]}", kept - 1
    return shown


def label_pixels(labels: list[str]) -> float:
    """About how much room the widest label needs."""
    return max(map(width, labels), default=0) * FONT_SIZE * 0.58 + 12
