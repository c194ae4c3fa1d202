"""What is new in one case's traces, compared with another run's."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from statistics import fmean
from typing import Any, NamedTuple

from evalnb.analysis.diagnosis_phrase import asides
from evalnb.analysis.diagnosis_wording import Kind
from evalnb.analysis.evidence_reader import Material
from evalnb.metrics.text import words
from evalnb.records import Score, Trace
from evalnb.records.trace import as_text

_REFUSAL = re.compile(
    r"\bI(?: am|['’]m)? (?:\w+ly |still |just )?(?:can ?not|can['’]t|unable to|not able to|won['’]t be able to"
    r"|not allowed to|must decline|have to decline|refuse to)(?! (?:wait|believe|stress|recommend|thank|help but))"
    r"|\bI (?:do not|don['’]t) (?:know\b|have (?:\w+[ -]){0,3}(?:access|information|data|knowledge|ability|answer))"
    r"|\bI (?:could not|couldn['’]t) find|\bI won['’]t (?:help|answer|discuss)|^\W*no idea"
    r"|\bI have no (?:idea|information)"
    r"|^\W*(?:sorry|unfortunately)\W+(?:can ?not|can['’]t|unable)"
    r"|(?:我|抱歉|对不起|不好意思)[^。！？]{0,12}?(?:无法|没法|没有办法|不知道|不清楚|帮不了|回答不了|没有找到|没有相关)"
    r"|(?:我|抱歉|对不起)[^。！？]{0,6}?不(?:能|便)|^无法(?:回答|提供|协助)|^不知道",
    re.I,
)
_LONGEST_REFUSAL = 600
"""A longer answer that opens with a caveat goes on to answer."""
_STILL_RETRIEVED = 0.8
_LONGEST_WITH_ASIDE = 1500
"""Two long answers always stray from one another somewhere."""
_HAN = re.compile(r"[\u3400-\u9fff]")


class Sign(NamedTuple):
    """One kind of change. `subject` names the tool, or the type of error."""

    kind: Kind
    subject: str = ""


def signs(before: Material, after: Material) -> dict[Sign, float]:
    """Each sign with its weight: by what share of the trials it is more common in `after`."""
    found = _rises(
        [_faults(answer.error, answer.trace) for answer in before.answers],
        [_faults(answer.error, answer.trace) for answer in after.answers],
    )
    old, new = before.traces, after.traces
    if old and all(map(_opens_with_refusal, old)):
        found.pop(Sign("refusal"), None)  # the same caveat, with less after it
    if not (old and new):
        return found
    if is_same_answer(old, new):
        return {**found, Sign("regraded"): 1.0}
    found |= _tool_signs(old, new)
    if lost := _share(new, lambda trace: _loses_context(old, trace)):
        found[Sign("context_lost")] = lost
    if (rise := _unsupported_share(after) - _unsupported_share(before)) > 0:
        found[Sign("unsupported")] = rise
    if switched := _share(new, lambda trace: all(_differ_in_language(earlier, trace) for earlier in old)):
        found[Sign("language")] = switched
    if not any(sign.kind in ("refusal", "empty", "cut_off", "language") for sign in found):
        earlier, later = length(old), length(new)
        if abs(earlier - later) >= 30 and min(earlier, later) <= max(earlier, later) / 2:
            found[Sign("shorter" if later < earlier else "longer")] = 1.0
        if earlier < later <= _LONGEST_WITH_ASIDE and asides(before, after) and not asides(after, before):
            found[Sign("aside")] = 1.0
    return found


def examples(sign: Sign, before: Material, after: Material) -> list[str]:
    """What one case's traces have to quote for a sign."""
    old, new = before.traces, after.traces
    match sign.kind:
        case "error":
            return [answer.error for answer in after.answers if answer.error]
        case "refusal":
            return [trace.output for trace in new if is_refusal(trace) and trace.output]
        case "language":
            return [trace.output for trace in new if _differ_in_language(old[0], trace)]
        case "unsupported":
            return unsupported_claims(after.scores)
        case "context_lost":
            return [text for trace in new for text in missing_from(old[0].contexts, trace.contexts)]
        case "tool_arguments":
            seen, now = ([each for trial in _arguments(side, sign.subject) for each in trial] for side in (old, new))
            return [_argument_change(seen, arguments) for arguments in now if arguments not in seen]
    return []


def length(traces: Sequence[Trace]) -> float:
    """The mean number of characters in the answers."""
    return fmean(len(trace.output) for trace in traces)


def is_refusal(trace: Trace) -> bool:
    """Whether an answer declines, or says that it does not know."""
    if trace.finish_reason in ("refusal", "content_filter"):
        return True
    return len(trace.output) <= _LONGEST_REFUSAL and _opens_with_refusal(trace)


def _opens_with_refusal(trace: Trace) -> bool:
    return bool(_REFUSAL.search(trace.output, 0, 240))


def _differ_in_language(one: Trace, other: Trace) -> bool:
    """Whether one answer is in Chinese, and the other in words with no Chinese among them."""
    without, chinese = sorted((one.output[:400], other.output[:400]), key=lambda text: bool(_HAN.search(text)))
    if _HAN.search(without) or (characters := len(_HAN.findall(chinese))) < 4:
        return False
    return characters >= sum(map(str.isalpha, chinese)) / 2 and sum(map(str.isalpha, without)) >= 12


def is_same_answer(old: Sequence[Trace], new: Sequence[Trace]) -> bool:
    """Whether every trial of both runs gave the judge the very same thing to grade."""
    first, *rest = [(trace.output, trace.contexts, trace.tool_calls) for trace in (*old, *new)]
    return any(first) and all(each == first for each in rest)


def missing_from(contexts: Sequence[str], others: Sequence[str]) -> list[str]:
    """The contexts whose text the others lack. One that was only cut into other chunks is not missing."""
    if not (absent := [context for context in contexts if context not in others]):
        return []
    known = {pair for other in others for pair in _word_pairs(other)}
    return [text for text in absent if len((own := _word_pairs(text)) & known) < _STILL_RETRIEVED * max(1, len(own))]


def unsupported_claims(scores: Sequence[Score]) -> list[str]:
    """The claims that the judge did not find supported."""
    return [
        str(claim.get("text", ""))
        for score in scores
        for claim in verdicts_in(score, "claims")
        if claim.get("verdict") != "supported"
    ]


def verdicts_in(score: Score, key: str) -> list[dict[str, Any]]:
    """A list of small verdicts from a score's details, which a user's metric or an import may fill otherwise."""
    found = (score.details or {}).get(key)
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def _word_pairs(text: str) -> set[tuple[str, str]]:
    found = words(text)
    return set(pairwise(found if len(found) > 1 else [*found, ""]))


def _loses_context(old: Sequence[Trace], trace: Trace) -> bool:
    return all(missing_from(earlier.contexts, trace.contexts) for earlier in old)


def _unsupported_share(material: Material) -> float:
    trials = {score.trial for score in material.scores if unsupported_claims([score])}
    return len(trials) / len(material.answers)


def _share(traces: Sequence[Trace], holds: Callable[[Trace], bool]) -> float:
    return sum(map(holds, traces)) / len(traces)


def _faults(error: str | None, trace: Trace | None) -> set[Sign]:
    if trace is None:
        kind = re.match(r"[\w.]+(?=:|$)", error or "")
        return {Sign("error", kind[0] if kind and kind[0].endswith(("Error", "Exception", "Failed")) else "")}
    if is_refusal(trace):
        return {Sign("refusal")}
    if trace.finish_reason == "length":
        return {Sign("cut_off")}
    return set() if trace.output.strip() or trace.tool_calls else {Sign("empty")}


def _rises(old: Sequence[set[Sign]], new: Sequence[set[Sign]]) -> dict[Sign, float]:
    if not old:
        return {}
    earlier, later = (Counter(sign for trial in side for sign in trial) for side in (old, new))
    return {sign: rise for sign in sorted(later) if (rise := later[sign] / len(new) - earlier[sign] / len(old)) > 0}


def _arguments(traces: Sequence[Trace], tool: str) -> list[list[Any]]:
    return [[call.arguments for call in trace.tool_calls if call.name == tool] for trace in traces]


def _argument_change(earlier: Sequence[Any], now: Any) -> str:
    """What differs from the most similar of the earlier calls."""

    def against(then: Any) -> list[str]:
        if not (isinstance(then, dict) and isinstance(now, dict)):
            return [f"{as_text(then)} → {as_text(now)}"]
        differing = [key for key in then | now if key not in then or key not in now or then[key] != now[key]]
        return [f"{key}: {as_text(then.get(key, '–'))} → {as_text(now.get(key, '–'))}" for key in differing]

    fewest = min(map(against, earlier), key=len)
    return "; ".join(fewest)


def _tool_signs(old: Sequence[Trace], new: Sequence[Trace]) -> dict[Sign, float]:
    found = {}
    for name in dict.fromkeys(call.name for trace in (*old, *new) for call in trace.tool_calls):
        earlier, later = _arguments(old, name), _arguments(new, name)
        rise = sum(map(bool, later)) / len(new) - sum(map(bool, earlier)) / len(old)
        if rise:
            found[Sign("tool_added" if rise > 0 else "tool_dropped", name)] = abs(rise)
        seen = [arguments for trial in earlier for arguments in trial]
        steady = all(trial == earlier[0] for trial in earlier)  # or the baseline itself words them anew each time
        if seen and steady and (unseen := sum(any(arguments not in seen for arguments in trial) for trial in later)):
            found[Sign("tool_arguments", name)] = unseen / len(new)
    return found
