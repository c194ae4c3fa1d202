"""Words and sentences, also in scripts that are written without spaces."""

import re
import unicodedata
from functools import cache
from typing import Any

_ABBREVIATION = r"(?:^|[\s(.])(?:[A-Z]|Mr|Mrs|Ms|Dr|Prof|St|Jr|Sr|Inc|Ltd|Co|vs|approx|e\.g|i\.e|a\.m|p\.m|Fig)\.$"
_SENTENCE_END = r"""[。！？｡؟।]+[”’」』）)"']*|[!?]+(?=[\u3400-\u9fff])|[.!?]+[”’"')\]*]*(?=\s)|(?<=[\u0e01-\u0e45\u0e47-\u0e5b]) (?=[\u0e01-\u0e44])"""  # noqa: E501
_LIST_MARKER = r"\s*(?:[-*•#>]+|\(?\d{1,2}[.)])\s+|\s*\d{1,2}、"


@cache
def _word_pattern() -> Any:
    import regex  # `re` knows neither scripts nor combining marks

    unspaced = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
    number = r"\d+(?:[.,]\d+)+"
    word = rf"[[\p{{L}}\p{{N}}]--[{unspaced}]][[\p{{L}}\p{{N}}\p{{M}}]--[{unspaced}]]*"
    return regex.compile(rf"{number}|{word}|[\p{{L}}\p{{N}}]\p{{M}}*", regex.V1)


def normalized(text: str) -> str:
    """Text without differences of letter case, character width or spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def words(text: str) -> list[str]:
    """Words and numbers in lower case. Each Chinese, Japanese or Thai character, with its marks, counts as one."""
    return _word_pattern().findall(normalized(text))  # type: ignore[no-any-return]


def sentences(text: str) -> list[str]:
    """Sentences and list items as they stand in the text, an unterminated last one included.

    Thai marks the end of a sentence with a space.
    """
    found = [part for line in text.splitlines() for part in _sentences_of_line(line)]
    worded = [part for part in found if any(map(str.isalnum, part))]
    return worded or found


def _sentences_of_line(line: str) -> list[str]:
    marker = re.match(_LIST_MARKER, line)
    cuts = [marker.end() if marker else 0]
    for end in re.compile(_SENTENCE_END).finditer(line, cuts[0]):
        if end[0] != "." or not re.search(_ABBREVIATION, line[max(0, end.end() - 9) : end.end()]):
            cuts.append(end.end())
    return [part for start, stop in zip(cuts, [*cuts[1:], None], strict=True) if (part := line[start:stop].strip())]
