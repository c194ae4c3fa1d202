"""A word diff that also works on scripts written without spaces."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

import msgspec

Span = tuple[int, int]
"""The start and end of some characters in a text."""

_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_PUNCTUATION = r"!-/:-@\[-^`{-~\u2010-\u2027\u3001-\u303f\uff01-\uff0f\uff1a-\uff20"
_THAI_MARKS = r"\u0e31\u0e33-\u0e3a\u0e47-\u0e4e"
_TOKEN = re.compile(rf"(?:[^\s{_UNSPACED}{_PUNCTUATION}]+(?:['’.]\w+)*|\S[{_THAI_MARKS}]*)\s*|\s+")
_MOST_TOKENS = 20_000
"""Aligning takes memory in proportion to the product of the two lengths."""
_LEAST_KEPT = 0.25
_CONTEXT, _CHANGE, _MOST_SHOWN = 160, 3000, 60_000
"""Characters of a prompt's diff: at each end of what is the same, at each end of a change, and in all."""
_GAP = " […] "


class Diff(msgspec.Struct, frozen=True, gc=False):
    """The spans that only the earlier text has, and those that only the later has."""

    removed: list[Span]
    added: list[Span]


class Piece(msgspec.Struct, frozen=True, gc=False):
    """A stretch of a text, and how to mark it."""

    text: str
    changed: bool = False
    unsupported: bool = False


def tokens(text: str) -> list[str]:
    """Words, punctuation marks and Chinese characters, each with the space after it. Joined, they are the text."""
    return _TOKEN.findall(text)


def word_diff(before: str, after: str) -> Diff | None:
    """What changed; None where so little is shared that marks would cover nearly everything."""
    if before == after:
        return Diff([], [])
    old, new = tokens(before), tokens(after)
    if max(len(old), len(new)) > _MOST_TOKENS:
        return None
    old_at, new_at = ([0, *accumulate(map(len, side))] for side in (old, new))
    shared = _shared_runs(old, new)
    if sum(size for _, _, size in shared) < _LEAST_KEPT * min(len(old), len(new)):
        return None
    runs = [(0, 0, 0), *shared, (len(old), len(new), 0)]
    removed = [(old_at[a + size], old_at[next_a]) for (a, _, size), (next_a, _, _) in pairwise(runs)]
    added = [(new_at[b + size], new_at[next_b]) for (_, b, size), (_, next_b, _) in pairwise(runs)]
    return Diff(_trimmed(before, removed), _trimmed(after, added))


def _shared_runs(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int, int]]:
    """Where both have the same tokens, without the stray words that any two rewordings share."""
    from rapidfuzz.distance import Indel

    blocks = Indel.opcodes(list(map(str.rstrip, old)), list(map(str.rstrip, new))).as_list()
    sizes = [0, *(max(end - start, later_end - later) for _, start, end, later, later_end in blocks), 0]
    return [
        (start, later, end - start)
        for n, (kind, start, end, later, _) in enumerate(blocks, 1)
        if kind == "equal" and (end - start > 2 or end - start >= min(sizes[n - 1], sizes[n + 1]))
    ]


def _trimmed(text: str, spans: Iterable[Span]) -> list[Span]:
    return [(start, start + size) for start, end in spans if (size := len(text[start:end].rstrip()))]


def pieces(text: str, changed: Sequence[Span] = (), unsupported: Sequence[Span] = ()) -> list[Piece]:
    """A text cut where its marks begin and end."""
    edges = sorted(
        (position, kind, step)
        for kind, spans in enumerate((changed, unsupported))
        for start, end in spans
        for position, step in ((start, 1), (end, -1))
    )
    found, depth, done = [], [0, 0], 0
    for position, kind, step in [*edges, (len(text), 0, 0)]:
        if position > done:
            found.append(Piece(text[done:position], depth[0] > 0, depth[1] > 0))
        depth[kind] += step
        done = position
    return found


def merged_diff(before: str, after: str) -> list[tuple[str, str]]:
    """Both texts as one, as for a prompt: stretches that are `same`, `removed` or `added`.

    A long stretch that is the same keeps only its ends, and after very many changes the rest is left out.
    """
    old, new = tokens(before), tokens(after)
    if max(len(old), len(new)) > _MOST_TOKENS:
        old, new = (text.splitlines(keepends=True)[:_MOST_TOKENS] for text in (before, after))
    found, at_old, at_new = [], 0, 0
    for a, b, size in [*_shared_runs(old, new), (len(old), len(new), 0)]:
        found += [("removed", old[at_old:a]), ("added", new[at_new:b]), ("same", new[b : b + size])]
        at_old, at_new = a + size, b + size
    stretches = [
        (kind, _ends("".join(words), _CONTEXT if kind == "same" else _CHANGE)) for kind, words in found if words
    ]
    kept = sum(size < _MOST_SHOWN for size in accumulate((len(text) + 100 for _, text in stretches), initial=0))
    return stretches if kept >= len(stretches) else [*stretches[:kept], ("same", _GAP)]


def _ends(text: str, size: int) -> str:
    return text if len(text) <= 3 * size else f"{text[:size]}{_GAP}{text[-size:]}"
