"""A progress bar for a terminal or a notebook."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any


@contextmanager
def progress_bar(
    label: str, total: int, counts: Callable[[], tuple[int, int]], wanted: bool | None
) -> Iterator[Callable[[], None]]:
    """Give a function that redraws the bar from `counts()`: the trials done, and how many of those had errors.

    By default there is a bar wherever a person can see it, once the work has taken long enough to need one.
    It is text in a notebook too, because a widget would be an error message there once the kernel is gone.
    """
    in_notebook = type(sys.stdout).__module__.startswith("ipykernel")
    stream = sys.stdout if in_notebook else sys.stderr
    bars: list[Any] = []

    def redraw() -> None:
        if not (in_notebook or stream.isatty() if wanted is None else wanted):
            return
        if not bars:
            from tqdm import tqdm

            layout = "{desc} {percentage:3.0f}%|{bar:24}| {n_fmt}/{total_fmt} [{elapsed}<{remaining}{postfix}]"
            interval = 0.5 if in_notebook else 0.1
            # No smoothing, which would take idle redraws for speed.
            pace: dict[str, Any] = {"mininterval": interval, "miniters": 0, "smoothing": 0}
            bars.append(tqdm(desc=label, total=total, file=stream, bar_format=layout, **pace))
        done, errors = counts()
        bars[0].set_postfix_str(f"{errors} with errors" if errors else "", refresh=False)
        bars[0].update(done - bars[0].n)

    if wanted or (in_notebook and wanted is None):
        redraw()
    try:
        yield redraw
    finally:
        if bars:
            with suppress(OSError):
                redraw()
                bars[0].close()
