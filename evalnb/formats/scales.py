"""What a metric's name says about its scale and direction."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from evalnb.formats.fields import plain_name
from evalnb.formats.table import Table, some
from evalnb.records import MEASURES, EvalnbError, MetricInfo, did_you_mean

Scale = tuple[float, float]
UNIT: Scale = (0.0, 1.0)

_HIGHER_IN_UNIT = """faithfulness answer_relevancy answer_relevance context_recall context_precision tool_correctness
    answer_correctness answer_similarity semantic_similarity answer_accuracy factual_correctness context_relevancy
    context_relevance context_utilization context_entity_recall llm_context_precision_with_reference
    llm_context_precision_without_reference non_llm_context_recall non_llm_context_precision_with_reference
    contextual_precision contextual_recall contextual_relevancy tool_call_accuracy agent_goal_accuracy topic_adherence
    string_present non_llm_string_similarity exact_match token_f1 checks"""
_LOWER_IN_UNIT = "harmfulness maliciousness noise_sensitivity noise_sensitivity_relevant noise_sensitivity_irrelevant"
_LOWER = """toxicity bias error_rate errors error_count failure_rate hallucination_rate hallucinated refusal_rate loss
    perplexity wer cer mae mse rmse edit_distance is_toxic toxic 幻觉率 错误率 毒性"""
_KNOWN = {
    plain_name(name): MetricInfo(name, scale, higher)
    for names, scale, higher in [
        (_HIGHER_IN_UNIT, UNIT, True),
        ("response_quality", (1.0, 5.0), True),
        ("score", None, True),
        (_LOWER_IN_UNIT, UNIT, False),
        (_LOWER, None, False),
    ]
    for name in names.split()
} | {plain_name(name): MetricInfo(name, None, False) for name in MEASURES}

_GOOD = re.compile(
    r"score|accura|correct|quality|relevan|faithful|precision|recall|\bf1|match|pass|success|resolved|reward|helpful|"
    r"similar|bleu|rouge|coheren|fluen|ground|complete|rating|grade|\bwin|\blabel|得分|分数|评分|准确|正确|通过|相关|忠实"
)
_BAD = re.compile(
    r"toxic|halluc|\bbias|harm(?!less|on)|\berr(or)?s?\b|fail|\bloss|refus|violat|unsafe|\brisk|penalt|leak|misuse|"
    r"\bin(correct|accura|complete|coheren)|irrelevan|\bun(faithful|ground|help|support)|mismatch|wrong|mistake|"
    r"contradict|distance|latency|\bcost|\brank\b|jailbreak|defect|complaint|verbos|repetit|redundan|profan|offens|"
    r"\bhate|abus|violen|sexual|\bpii\b|\bspam|fabricat|omission|\bmiss(ed|es|ing)?\b|\bdrift|deviat|\bregret|"
    r"\bfalse |\bf[pn]r\b|\bppl\b|perplex|\brude|\binjection|vulnerab|\battack|escalat|\bchurn|\bretries|"
    r"幻觉|错误|有害|毒性|偏见|失败|违规|拒答|扣分|遗漏|冗余|重复|风险|偏差|误[判报答差]|漏[答检报]|泄[露漏]|敏感|编造|投诉|转人工"
)
_SPENT = re.compile(r"\b(ms|seconds|duration|time|tokens)\b|耗时|时长")
_BOOKKEEPING = re.compile(
    r"\b(id|idx|index|no|num|number|n|count|calls|steps|turns?|tokens?|len|length|words|chars|time|timestamp|date|year|"
    r"duration|ms|seconds|seed|version|temperature|top|k|threshold|weight|difficulty|level|priority|order|page|cached|"
    r"confirmation|column)\b|序号|编号|难度|字数|时间|日期"
)
_STATED_SCALE = re.compile(r"(.+?)\s*[(（\[]\s*(-?\d+(?:\.\d+)?)\s*(?:-|–|~|～|to)\s*(\d+(?:\.\d+)?)\s*分?\s*[)）\]]")


@dataclass(frozen=True)
class Meanings:
    """What the user said about a file's metrics."""

    scales: Mapping[str, Scale] = field(default_factory=dict)
    higher_is_better: Mapping[str, bool] = field(default_factory=dict)

    def refuse_unknown(self, metrics: Collection[str], where: str) -> None:
        """A misspelt name would leave the metric that was meant at its default."""
        known = set(map(plain_name, metrics))
        for name in (name for name in (*self.scales, *self.higher_is_better) if plain_name(name) not in known):
            raise EvalnbError(f"{where} has no metric {name!r}.{did_you_mean(name, metrics)}")


def _words(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower()


def _known(name: str) -> MetricInfo | None:
    return _KNOWN.get(plain_name(re.sub(r"\(mode=\w+\)$", "", name)))


def metric_name(header: str) -> str:
    """A header as a metric's name: without a stated scale, and spelt as the rules spell it where it is known."""
    name = stated[1] if (stated := _STATED_SCALE.fullmatch(header)) else header
    return _KNOWN[plain_name(name)].name if plain_name(name) in _KNOWN else name


def is_known(header: str) -> bool:
    """Whether a column is a metric by its name alone, whatever its cells hold."""
    return bool(_known(header) or _STATED_SCALE.fullmatch(header))


def sounds_like_a_score(header: str) -> bool:
    """Whether a name speaks of something good or bad."""
    return bool(_GOOD.search(_words(header)) or _BAD.search(_words(header)))


def is_bookkeeping(header: str) -> bool:
    """Whether a column of numbers counts or labels something, rather than grades it."""
    return bool(_BOOKKEEPING.search(_words(header))) and not sounds_like_a_score(header)


def describe(name: str, header: str, values: Collection[float], meanings: Meanings, table: Table) -> MetricInfo:
    """A metric's scale and direction: from the user, else the file, else its name. An unknown scale is None."""
    if name in MEASURES:
        return MEASURES[name]
    usual = table.metrics.get(name) or _known(name)
    scale = _given_scale(name, header, meanings)
    outside = _outside(values, scale or (usual and usual.scale) or None)
    if scale and outside:
        raise EvalnbError(f"{table.where}: {name} has {some(outside, 3)}, outside its scale {scale}. Correct either.")
    if outside:
        table.notice(f"{name} has values outside its usual scale, such as {outside[0]:g}, so its scale is unknown.")
    elif not scale:
        verdicts = bool(values) and all(isinstance(value, bool) for value in values)
        scale = UNIT if verdicts else usual.scale if usual else None
    higher = _direction(name, usual, meanings, table)
    if higher is None:
        table.notice(f"Higher {name} was taken as better. {direction_advice(name)}")
    return MetricInfo(name, scale, higher is not False, direction_assumed=higher is None)


def direction_advice(name: str) -> str:
    """How to state a metric's direction when its file is read."""
    return (
        f'Say which is better: higher_is_better={{"{name}": False}} (--lower-is-better "{name}"), '
        f'or True (--higher-is-better "{name}").'
    )


def _outside(values: Collection[float], scale: Scale | None) -> list[float]:
    slack = 1e-6  # a cosine of 1.0000000002
    return [value for value in values if not scale[0] - slack <= value <= scale[1] + slack] if scale else []


def _given_scale(name: str, header: str, meanings: Meanings) -> Scale | None:
    given = next((scale for key, scale in meanings.scales.items() if plain_name(key) == plain_name(name)), None)
    stated = _STATED_SCALE.fullmatch(header)
    if given is None and stated is None:
        return None
    try:
        low, high = map(float, stated.groups()[1:] if stated and given is None else given or ())
    except (TypeError, ValueError):
        low = high = 0
    if not low < high:
        raise EvalnbError(f"The scale of {name} must be its lowest and then its highest value, such as (1, 5).")
    return low, high


def _direction(name: str, usual: MetricInfo | None, meanings: Meanings, table: Table) -> bool | None:
    """Whether higher is better; None where nothing says."""
    for key, higher in meanings.higher_is_better.items():
        if plain_name(key) == plain_name(name):
            if not isinstance(higher, bool):
                raise EvalnbError(f"higher_is_better for {name} must be True or False, not {higher!r}.")
            return higher
    if usual and not usual.direction_assumed:
        if not usual.higher_is_better and name not in table.metrics:
            table.notice(f"Lower {name} was taken as better. {direction_advice(name)}")
        return usual.higher_is_better
    if _BAD.search(_words(name)) or _SPENT.search(_words(name)):
        raise EvalnbError(
            f"{table.where} does not say whether more {name} is better or worse, and tools differ. "
            f"{direction_advice(name)}"
        )
    return True if _GOOD.search(_words(name)) else None
