"""Finding the text that a changed prompt tends to leave: one stretch in many answers, or an aside in each."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from evalnb.analysis.diagnosis_wording import filled, quoted
from evalnb.analysis.evidence_diff import tokens
from evalnb.analysis.evidence_reader import Material
from evalnb.metrics.text import sentences
from evalnb.records.wording import Text

_MINED = 60
"""Text that is in a third of the answers is in some of the worst sixty."""
_LONGEST = 40
_END = 2000
_COMMON_WORDS = (
    "about after also and are been before but can could does for from had has have here how however into its it's just "
    "like may might more most much not now one only other our out should some such than that the their them then there "
    "these they this those very was well were what when where which while who will with would you you're your "
    "的 了 是 在 我 你 您 有 和 也 就 都 这 那 个 一 不 会 可 以 要 吗 呢 吧 啊"
)
_COMMON = frozenset(_COMMON_WORDS.split())
_HAN_RUN = re.compile(r"[\u3400-\u9fff]{2,}")
_WORD = re.compile(r"[^\W\d\u3400-\u9fff]{3,}")

Gram = tuple[str, ...]


class Phrase(NamedTuple):
    """The shared text as one answer spells it, the sentence around it there, and the cases that gained it."""

    text: str
    example: str
    case_ids: list[str]

    @property
    def quote(self) -> Text:
        """The text, with its sentence where that says more."""
        if len(self.example) <= len(self.text) + 3:
            return quoted(self.text)
        template = Text("{text}, as in {example}", "{text}，例如{example}")
        return filled(template, text=quoted(self.text), example=quoted(self.example))


def shared_new_text(pairs: Mapping[str, tuple[Material, Material]], worse: Sequence[str]) -> Phrase | None:
    """Text that at least a third of the `worse` answers gained, and that the baseline all but never wrote."""
    answered = [case for case in worse if pairs[case][0].traces and pairs[case][1].traces]
    mined = answered[:_MINED]
    if len(mined) < 2:
        return None
    others = [case for case in pairs if case not in mined and pairs[case][1].traces][:_MINED]
    answers = {case: _keys(pairs[case][1].traces[0].output) for case in (*mined, *others)}
    earlier = Counter(gram for case in answers for gram in _grams_of(*(t.output for t in pairs[case][0].traces)))
    fresh = {case: _grams(keys) - _given(*pairs[case]) for case, keys in answers.items()}
    in_worse = Counter(gram for case in mined for gram in fresh[case])
    overall = Counter(gram for grams in fresh.values() for gram in grams)
    fitting = [
        gram
        for gram, count in in_worse.items()
        if count >= max(2, len(mined) / 3)
        and earlier[gram] * 10 <= overall[gram]
        and _tells(gram, overall[gram], len(fresh))
    ]
    if not fitting:
        return None
    seed = max(fitting, key=lambda gram: (in_worse[gram], overall[gram], len("".join(gram)), gram))
    phrase = _extended(seed, [answers[case] for case in mined if seed in fresh[case]])
    needle = _joined(phrase)
    having = [
        case
        for case in answered
        if needle in _joined(_keys(pairs[case][1].traces[0].output))
        and not any(needle in _joined(_keys(trace.output)) for trace in pairs[case][0].traces)
    ]
    return Phrase(*_as_written(phrase, pairs[having[0]][1].traces[0].output), having)


def asides(before: Material, after: Material) -> list[str]:
    """The new answer's sentences on something that neither the case, its evidence nor the old answer mentions."""
    trace, earlier = after.traces[0], "\n".join(each.output for each in before.traces)
    own = (after.case.input, *after.case.references) if after.case else ()
    found = {sentence: _terms(sentence) for sentence in sentences(trace.output) if sentence not in earlier}
    found = {sentence: terms for sentence, terms in found.items() if len(terms) >= 2}
    known: set[str] = set()
    for source in (earlier, *own, *(call.result or "" for call in trace.tool_calls), *trace.contexts):
        if found:
            known |= _terms(source)
            found = {sentence: terms for sentence, terms in found.items() if len(terms & known) <= len(terms) / 4}
    return list(found)


def _terms(text: str) -> set[str]:
    """The words that carry meaning. In Chinese, two characters in a row stand for a word."""
    pairs = {a + b for run in _HAN_RUN.findall(text) for a, b in pairwise(run) if a not in _COMMON and b not in _COMMON}
    return pairs | set(_WORD.findall(text.lower())) - _COMMON


def _is_telling(key: str) -> bool:
    return key[:1].isalpha() and key not in _COMMON and (len(key) > 2 or not key.isascii())


def _keys(text: str) -> list[str]:
    return [token.rstrip().casefold() for token in tokens(_ends(text))]


def _ends(text: str) -> str:
    """A very long answer without its middle. What a prompt adds to every answer stands at its start or its end."""
    return text if len(text) <= 2 * _END else f"{text[:_END]}\n…\n{text[-_END:]}"


def _joined(keys: Sequence[str]) -> str:
    return "\0".join(("", *keys, ""))


def _grams(keys: Sequence[str]) -> set[Gram]:
    return {*zip(keys, strict=True), *pairwise(keys), *zip(keys, keys[1:], keys[2:], strict=False)}


def _grams_of(*texts: str) -> set[Gram]:
    return set().union(*(_grams(_keys(text)) for text in set(texts)))


def _given(before: Material, after: Material) -> set[Gram]:
    """What the case or the baseline already says, so that repeating it is nothing new."""
    own = (after.case.input, *after.case.references) if after.case else ()
    return _grams_of(*own, *(trace.output for trace in before.traces), *after.traces[0].contexts)


def _tells(gram: Gram, count: int, answers: int) -> bool:
    """Whether so many answers would hardly share these tokens by chance. The fewer they are, the more it takes."""
    telling = list(filter(_is_telling, gram))
    if not telling or (len(telling) == 1 and len(telling[0]) == 1):
        return False
    if len(gram) == 3 and all(key[:1].isalpha() for key in gram):
        return count >= 2 and count >= min(4, answers / 2)
    return count >= 3 and count >= min(6, answers * 0.6)


def _extended(seed: Gram, answers: Sequence[Sequence[str]]) -> Gram:
    """The seed with as much on either side as every one of these answers has there."""
    places = [(keys, _position(seed, keys)) for keys in answers]

    def agree(offset: int) -> bool:
        found = {keys[at + offset] if 0 <= at + offset < len(keys) else None for keys, at in places}
        return len(found) == 1 and None not in found

    start, end = 0, len(seed)
    while end - start < _LONGEST and agree(start - 1):
        start -= 1
    while end - start < _LONGEST and agree(end):
        end += 1
    keys, at = places[0]
    while not keys[at + start][:1].isalnum():
        start += 1
    return tuple(keys[at + start : at + end])


def _position(gram: Gram, keys: Sequence[str]) -> int:
    return next(at for at in range(len(keys)) if tuple(keys[at : at + len(gram)]) == gram)


def _as_written(phrase: Gram, answer: str) -> tuple[str, str]:
    at = _position(phrase, _keys(answer))
    text = "".join(tokens(_ends(answer))[at : at + len(phrase)]).strip()
    return text, next((sentence.strip() for sentence in sentences(_ends(answer)) if text in sentence), text)
