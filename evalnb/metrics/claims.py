"""The claims of a text, the evidence that they are held against, and the arithmetic on their verdicts."""

import math
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from evalnb.metrics.metric import Grade
from evalnb.metrics.text import sentences
from evalnb.project.language import tr
from evalnb.records import Trace

MAX_CLAIMS = 40

_MORE_TO_COME = r"""
    \b(?:but|however|though|although|so|because|since|and|as|which|unless|except)\b
    |但|不过|可是|因为|所以|如果|的话|可以|请|建议|应该
"""
# A whole clause opens with one of these.
_ABSTENTION = r"""
    (?:i\ (?:really\ )?have\ )?no\ (?:idea|clue)\b
    |i\ (?:really\ )?(?:do\ ?n[o']?t|can\ ?n?[o']?t|could\ ?n[o']?t|did\ ?n[o']?t)
        \ (?:really\ )?(?:know|say|tell|answer|help|find|have\ (?:\w+\ ){0,3}(?:information|answer|details|data))\b
    |(?:i\ am|i'm)\ (?:not\ (?:sure|certain|able)|unsure|unable)\b
    |(?:do\ ?n[o']?t\ know|not\ sure|unknown|n/a)$
    |(?:我们?|这个我?)?[也还真]?(?:暂时|目前)?(?:不知道|不清楚|不太清楚|不确定|不太确定|不了解|无法(?:回答|确定))
    |.{0,12}(?:(?:没有?|未|没能|未能|无法)(?:找|查|查询|检索)到|找不到).{0,12}(?:信息|资料|答案|内容)$
    |.{0,12}没有(?:相关|足够的?|这方面的?)(?:信息|资料).{0,8}$
"""
_LEAD_IN = r"""
    (?:based\ on|according\ to|from)\ the\ (?:\w+\ )?(?:contexts?|documents?|information)(?:\ provided|\ given)?(?=,)
    |根据.{0,6}(?:资料|信息|内容|上下文|文档)(?=[，,])
"""
_COURTESY = r"""
    (?:(?:i\ am\ |i'm\ )?(?:so\ |very\ )?sorry|i\ apologi[sz]e|unfortunately|i'm\ afraid)(?:,?\ but)?
    |(?:hello|hi|hey)(?:\ there)?|thanks?(?:\ you)?(?:\ for\ asking)?|you're\ welcome|(?:i\ )?hope\ (?:this|that)\ helps
    |(?:很|非常)?抱歉|对不起|不好意思|[你您]好|谢谢[你您]?|不客气
"""
_OPENING = rf"^(?:(?:{_COURTESY}|{_LEAD_IN})(?![a-z])\W*)+"


@cache
def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.VERBOSE)


def no_claim() -> Grade:
    """The grade of an answer that states nothing."""
    return Grade(None, tr("The answer makes no claim to check."))


def claims_of(text: str) -> list[str]:
    """The sentences of a text. Those of a very long one are joined, as judges lose count of long lists."""
    parts = sentences(text)
    size = math.ceil(len(parts) / MAX_CLAIMS)
    return parts if size <= 1 else [" ".join(parts[start : start + size]) for start in range(0, len(parts), size)]


def _clauses(sentence: str) -> list[str]:
    plain = sentence.lower().replace("’", "'")
    plain = _pattern(_OPENING).sub("", plain)
    return [clause for part in re.split(r"[,，;；:：—]|\s-\s", plain) if (clause := part.strip(" .!?。！？…"))]


def abstains(sentence: str) -> bool:
    """Whether a sentence says "I don't know", in English or Chinese, and nothing more."""
    clauses = _clauses(sentence)
    only = all(_pattern(_ABSTENTION).match(part) and not _pattern(_MORE_TO_COME).search(part) for part in clauses)
    return bool(clauses) and only


def states_nothing(sentence: str) -> bool:
    """Whether a sentence is only a courtesy or "I don't know"."""
    return not _clauses(sentence) or abstains(sentence)


def tool_results(trace: Trace) -> list[str]:
    """Each tool result with the call that gave it, which says what it is about."""
    from evalnb.metrics.tools import describe_call

    return [f"{describe_call(call)} returned: {call.result}" for call in trace.tool_calls if call.result is not None]


def evidence(trace: Trace) -> list[str]:
    """Everything that the system looked up, best first. Tool results lead, as they were fetched on purpose."""
    return [*tool_results(trace), *trace.contexts]


def support_summary(claims: Sequence[dict[str, Any]], counting: str) -> str:
    """How many claims hold, as `counting` words it, and the first that does not."""
    failed = [claim for claim in claims if claim["verdict"] != "supported"]
    summary = counting.format(n=len(claims) - len(failed), total=len(claims))
    if not failed:
        return summary
    first = tr("Not supported: “{claim}”", claim=failed[0]["text"][:200])
    return f"{summary} {first} {failed[0].get('reason', '')}".rstrip()


def precision_grade(trace: Trace, judged: list[dict[str, Any]]) -> Grade:
    """The mean, over the relevant items of `evidence(trace)`, of the share that is relevant down to each."""
    ranks = [rank for rank, item in enumerate(judged, 1) if item["relevant"]]
    value = sum(hits / rank for hits, rank in enumerate(ranks, 1)) / len(ranks) if ranks else 0.0
    where = tr(", at rank {ranks}", ranks=", ".join(map(str, ranks))) if ranks else ""
    results = len(judged) - len(trace.contexts)
    details = {"contexts": judged[results:]} | ({"tool_results": judged[:results]} if results else {})
    reason = tr("{n} of {total} contexts relevant{where}.", n=len(ranks), total=len(judged), where=where)
    return Grade(value, reason, details)
