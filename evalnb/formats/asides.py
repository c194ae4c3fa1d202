"""Rows of a table that are not cases: totals, statistics, comments and footnotes."""

import re

from evalnb.formats import cells
from evalnb.formats.table import Row, Table

_TOTAL = (
    r"(?:(?:grand |overall )?totals?|sum|mean|average|avg|overall)(?:[ _](?:scores?|average|accuracy|pass rate))?|"
    r"(?-i:All)|pass rate|合计|总计|汇总|总得?分|总?平均(?:得?分数?|值)?|均[值分]|通过率"
)
_SUMMARY = re.compile(_TOTAL, re.IGNORECASE)
_SUMMARY_LINE = re.compile(rf"(?:{_TOTAL})\s*(?:[:：=]?\s*\d[^?？]*|[:：])?", re.IGNORECASE)
_STATISTIC = re.compile(r"std|stdev|sd|sem?|var|median|min|max|count|n|标准差|方差|中位数|最[大小高低][值分]", re.I)
_SUBTOTAL = re.compile(r"sub-?totals?|小计", re.IGNORECASE)
_FOOTNOTE = re.compile(r"\*?\s*(notes?|source|注|备注|说明|(数据)?来源)\s*[:：]", re.IGNORECASE)
_AMOUNT = re.compile(r"[-+\d.,%eE /]+|\d+ ?(?:cases|questions|rows|tests|[条题个])")
_NEAR_THE_END = 3


def asides(table: Table, keys: list[str]) -> set[int]:
    """The positions of such rows. `keys` are the columns of ids and inputs."""
    rows = table.rows
    if len(rows[0]) < 2:
        return set()
    found = {index for index, row in enumerate(rows) if _stands_anywhere(row, keys, table.sheet)}
    found |= {
        index
        for index in range(max(0, len(rows) - _NEAR_THE_END), len(rows))
        if _is_footnote(rows[index]) or _SUMMARY.fullmatch(_caption(rows[index], keys))
    }
    return found | _closing_statistics(rows, keys, found)


def _stands_anywhere(row: Row, keys: list[str], in_sheet: bool) -> bool:
    if in_sheet and len(row) == 1:  # also a question whose other cells are empty
        text = cells.text(*row.values()).strip()
        return (text.startswith("#") and not text.endswith(("?", "？"))) or bool(_SUMMARY_LINE.fullmatch(text))
    return any(isinstance(name := row.get(key), str) and _SUBTOTAL.fullmatch(name.strip()) for key in keys)


def _closing_statistics(rows: list[Row], keys: list[str], found: set[int]) -> set[int]:
    """The last rows, as `describe()` or `agg()` give them. Without a mean or a total among them, `max` is a case."""
    block, has_summary = set(), False
    for index in reversed(range(len(rows))):
        caption = _caption(rows[index], keys)
        is_summary = bool(_SUMMARY.fullmatch(caption))
        if not (is_summary or index in found or _STATISTIC.fullmatch(caption) or _is_quantile(rows[index], keys)):
            break
        block.add(index)
        has_summary |= is_summary
    return block if has_summary else set()


def _is_quantile(row: Row, keys: list[str]) -> bool:
    return any(row.get(key) in ("25%", "50%", "75%") for key in keys)


def _filled(row: Row) -> list[str]:
    return [cells.text(cell).strip() for cell in row.values() if not cells.is_blank(cell)]


def _is_footnote(row: Row) -> bool:
    filled = _filled(row)
    return len(filled) == 1 and bool(_FOOTNOTE.match(filled[0])) and not cells.is_blank(next(iter(row.values())))


def _caption(row: Row, keys: list[str]) -> str:
    """The only words in a row of numbers, unless the row has a number as its id."""
    words = [cell for cell in _filled(row) if not _AMOUNT.fullmatch(cell)]
    numbered = any(cells.text(row.get(key)).strip().isdigit() for key in keys[:1])
    return words[0].rstrip(":：") if len(words) == 1 and not numbered else ""
