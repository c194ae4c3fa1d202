"""The words of a text that carry its meaning, in a form that survives inflection."""

import re
import unicodedata
from functools import lru_cache
from itertools import groupby, pairwise

from evalnb.metrics.text import words

_FILLER_WORDS = """
    a an the this that these those it its they them their he she his her him we our us you your i me my
    is are was were be been being am do does did done has have had having will would shall should can could may might
    of to in on at by for from with as into onto about over up out off than then so such and or but if while also
    there here what which who whom whose when where why how s t d ll re ve m st nd rd th yes please just very any
    some each according based provided document documents context however additionally
    的 了 吗 呢 吧 啊 呀 是 我 你 您 他 她 它 们 这 那 个 和 与 或 及 在 把 被 也 都 就 还 很 请 么 什 怎 哪 之 其
"""
_FILLER = frozenset(_FILLER_WORDS.split())
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_NUMBERS = {word: str(number) for number, word in enumerate(_NUMBER_WORDS.split())}
_STEM_LETTERS = 6


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    word = _NUMBERS.get(word, word)
    if word[0].isdigit():
        return re.sub(r",(?=\d{3})|\.0+$", "", word)
    if word[0] < "\u0250":  # Latin letters, with or without their accents
        word = "".join(letter for letter in unicodedata.normalize("NFD", word) if not unicodedata.combining(letter))
    word = re.sub(r"(?<=.{3})(?:ies|ied|y|ing|ed|es|e|(?<!s)s)$", "", word)
    return re.sub(r"([a-z])\1$", r"\1", word)[:_STEM_LETTERS] if word.isalpha() else word


@lru_cache(maxsize=20_000)
def _is_character(word: str) -> bool:
    return unicodedata.name(word[0], "").startswith(("CJK", "HIRA", "KATA", "THAI", "LAO", "KHMER", "MYANMAR"))


@lru_cache(maxsize=512)  # four metrics read the same contexts
def terms(text: str) -> frozenset[str]:
    """Word stems without filler. Where a script has no spaces, pairs of neighbouring characters stand for words."""
    found: set[str] = set()
    spaced = re.sub(r"\d+(?:[.,]\d+)*", r" \g<0> ", re.sub(r"\[\d{1,2}\]", " ", text))  # "5kg"; a citation's [1]
    for phrase in re.split(r"[，。！？；：、“”（）\n]", spaced):
        for unspaced, run in groupby(words(phrase), key=lambda word: word not in _FILLER and _is_character(word)):
            if not unspaced:
                found.update(_stem(word) for word in run if word not in _FILLER)
            else:
                characters = list(run)
                found.update(map("".join, pairwise(characters)), characters)
    return frozenset(found)
