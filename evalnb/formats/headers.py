"""Finding a sheet's header: below any titles, and perhaps over two rows."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import zip_longest

from evalnb.formats.fields import field_name, field_of, plain_name

Line = tuple[int, list[str]]
"""A row's number in its file, and its cells."""


def known_names(cells: Iterable[str], named: Collection[str]) -> int:
    """How many fields these cells name, were they a header. `named` are the plain names that the user gave."""
    short = (cell.strip() for cell in cells if len(cell) <= 80)
    return len({(field_of(cell) or [cell])[0] for cell in short if field_of(cell) or plain_name(cell) in named})


def find_header(lines: Sequence[Line], named: Collection[str]) -> int:
    """The position of the header among the first lines, below any titles and notes."""
    widths = [sum(bool(cell.strip()) for cell in cells) for _, cells in lines]
    known = [known_names(cells, named) for _, cells in lines]
    most = max(known)
    # One known word in a row no wider than one above it is more likely data than a header.
    likely = [
        position
        for position, count in enumerate(known)
        if count == most and (count > 1 or (count and widths[position] > max(widths[:position], default=0)))
    ]
    if not likely:
        return next(position for position, width in enumerate(widths) if width > max(widths) / 2 or not max(widths))
    best = max(likely, key=widths.__getitem__) if most > 1 else likely[0]
    # pandas writes the names of an index in a row of their own, under those of the columns.
    upper, lower = lines[best - 1][1], lines[best][1]
    if best and not any(upper[: widths[best]]) and not any(lower[widths[best] :]) and two_row_header(upper, lower):
        return best - 1
    # Data may hold field names too, such as `no` and `history`. A row as wide above it that names the input wins.
    above = (position for position in range(best) if widths[position] >= widths[best])
    return next((position for position in above if ("input", 0) in map(field_of, lines[position][1])), best)


def two_row_header(upper: list[str], lower: list[str]) -> list[str] | None:
    """One name a column, if `lower` goes on with the header, as under cells that are merged across."""
    pairs = [(top.strip(), below.strip()) for top, below in zip_longest(upper, lower, fillvalue="")]
    under_keys = [below for top, below in pairs if field_name(top) in ("id", "input")]
    in_gaps = [below for top, below in pairs if below and not top]
    is_data = any(under_keys) or any(not any(map(str.isalpha, below)) for _, below in pairs if below)
    if is_data or not in_gaps or not (under_keys or all(map(field_of, in_gaps))):
        return None
    belows = Counter(below for _, below in pairs)
    names, group = [], ""
    for top, below in pairs:
        group = top or group
        names.append(f"{group} {below}" if below and belows[below] > 1 else below or top)
    return names
