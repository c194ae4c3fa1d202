"""Finding texts that nearly repeat an earlier one, in any script and in time linear in their number.

Texts are sets of four-byte pieces of UTF-8: four letters, or about two Chinese characters. MinHash signatures bring
like sets together, and only those neighbours are compared in full.
"""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

ALIKE = 0.75
"""The least share of two texts' pieces that they have in common."""

_PIECE, _BANDS, _ROWS = 4, 24, 3
_SIGNED_BYTES = 512
_TEXTS_AT_ONCE = 2000
_CHECKED = 2
_NO_WORD = re.compile(r"[\s!-#'(),.:;?`\u2010-\u2027\u3000-\u3011]+")


def near_repeats(texts: Sequence[str]) -> dict[int, tuple[int, float]]:
    """By position, the earlier text that each nearly repeats, and their likeness from 0 to 1."""
    plain = _without_template([_plain(text) for text in texts])
    found: dict[int, tuple[int, float]] = {}
    first: dict[bytes, int] = {}
    for position, text in enumerate(plain):
        if text and first.setdefault(text, position) != position:
            found[position] = first[text], 1.0
    distinct, positions = list(first), list(first.values())
    for later, earlier in _neighbours(distinct) if len(distinct) > 1 else ():
        ours, theirs = _pieces(distinct[later]), _pieces(distinct[earlier])
        likeness = 2 * len(ours & theirs) / (len(ours) + len(theirs))
        if likeness >= ALIKE and likeness > found.get(positions[later], (0, 0.0))[1]:
            found[positions[later]] = positions[earlier], likeness
    return dict(sorted(found.items()))


def _plain(text: str) -> str:
    """Without case, width, spaces and punctuation. Signs such as + and % stay, as they carry meaning."""
    return _NO_WORD.sub("", unicodedata.normalize("NFKC", text).casefold())


def _without_template(texts: list[str]) -> list[bytes]:
    """Instructions that surround every question of a dataset do not make the questions alike."""
    given = [text for text in texts if text]
    start = end = 0
    if len(set(given)) >= 5:
        start = len(os.path.commonprefix(given))  # noqa: RUF071 (characters are meant, not folders)
        end = len(os.path.commonprefix([text[start:][::-1] for text in given]))  # noqa: RUF071
    return [(text[start : len(text) - end] or text).encode("utf-8", "replace") for text in texts]


def _pieces(text: bytes) -> set[bytes]:
    return {text[start : start + _PIECE] for start in range(max(1, len(text) - _PIECE + 1))}


def _neighbours(texts: list[bytes]) -> Iterator[tuple[int, int]]:
    """For each text, the few earlier ones whose signatures are most like its own."""
    chunks = (texts[start : start + _TEXTS_AT_ONCE] for start in range(0, len(texts), _TEXTS_AT_ONCE))
    signatures = np.vstack(list(map(_signatures, chunks)))
    candidates = []
    for band in np.hsplit(signatures, _BANDS):
        order = np.lexsort(band.T)  # stable, so that of two equal keys the earlier text comes first
        alike = (band[order[1:]] == band[order[:-1]]).all(axis=1)
        later, earlier = order[1:][alike], order[:-1][alike]
        shared = (signatures[later] == signatures[earlier]).sum(axis=1)
        candidates.append(np.stack([later, -shared, earlier], axis=1)[shared >= signatures.shape[1] * 0.4])
    ranked = np.unique(np.vstack(candidates), axis=0)
    best = np.arange(len(ranked)) - np.searchsorted(ranked[:, 0], ranked[:, 0]) < _CHECKED
    return ((later, earlier) for later, _, earlier in ranked[best].tolist())


def _signatures(texts: list[bytes]) -> NDArray[Any]:
    """A row a text. A long text is signed by its two ends."""
    half = _SIGNED_BYTES // 2
    signed = [text.ljust(_PIECE) if len(text) <= _SIGNED_BYTES else text[:half] + text[-half:] for text in texts]
    data, ends = b"".join(signed), np.cumsum(list(map(len, signed)))
    pieces = np.ndarray(len(data) - _PIECE + 1, "<u4", data, strides=(1,))
    pieces = np.delete(pieces, (ends[:-1, np.newaxis] - np.arange(1, _PIECE)).ravel())  # those across two texts
    starts = np.concatenate([[0], ends[:-1] - (_PIECE - 1) * np.arange(1, len(ends))])
    mixed = pieces * np.uint32(0x9E3779B1)
    mixed ^= mixed >> 15
    factors = np.random.default_rng(0).integers(1 << 31, size=_BANDS * _ROWS, dtype=np.uint32) * 2 + 1
    return np.stack([np.minimum.reduceat(mixed * factor, starts) for factor in factors], axis=1)
