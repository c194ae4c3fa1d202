import pytest

from evalnb import ToolCall, Trace
from evalnb.metrics.grader import Grader

LEXICAL = ["faithfulness", "answer_relevancy", "context_recall", "context_precision", "answer_correctness"]
SHOP = {
    "en": (
        "How long do refunds take?",
        "A refund takes 5 business days.",
        "Refunds are taking five business days to reach your card.",
        "Our tents carry a warranty against faulty zips.",
    ),
    "zh": ("退款要多久到账？", "退款 5 个工作日到账。", "退款会在 5 个工作日内到账。", "帐篷拉链损坏属于保修范围。"),
}


@pytest.fixture
def offline(graded):
    return lambda *given, **case: graded(*given, judge="offline", **case)


@pytest.mark.parametrize("language", SHOP)
def test_a_quoted_answer_scores_high_and_says_how_it_was_graded(offline, language):
    question, reference, passage, other = SHOP[language]
    scores = offline(LEXICAL, Trace(passage, [passage, other]), input=question, reference=reference)
    assert min(score.value for score in scores.values()) >= 0.8
    assert all(score.reason.startswith("Lexical") for score in scores.values())


@pytest.mark.parametrize("language", SHOP)
def test_an_answer_and_contexts_on_other_matters_score_low(offline, language):
    question, reference, _, other = SHOP[language]
    scores = offline(
        LEXICAL, Trace(other, ["Gift cards never expire. 礼品卡永久有效。"]), input=question, reference=reference
    )
    assert max(score.value for score in scores.values()) <= 0.2


def test_a_changed_figure_is_unsupported(offline):
    trace = Trace("Refunds take 90 days. Shipping is free.", ["Refunds take 30 days. Shipping is free."])
    score = offline("faithfulness", trace)
    assert score.value < 0.7
    assert [claim["verdict"] for claim in score.details["claims"]] == ["unsupported", "supported"]
    assert offline("answer_correctness", "It costs $25.", reference="It costs $18.").value < 0.5


def test_a_claim_needs_a_context_or_a_tool_result(offline):
    assert offline("faithfulness", "Rome is sunny.").value == 0
    trace = Trace("Rome is sunny.", tool_calls=[ToolCall("weather", {"city": "Rome"}, "sunny")])
    assert offline("faithfulness", trace).value == 1


@pytest.mark.parametrize(("answer", "value"), [("Yes, it is.", 1), ("Your eyes are fine.", 0)])
def test_a_reference_of_small_words_is_still_looked_for(offline, answer, value):
    assert offline("answer_correctness", answer, reference="Yes").value == value


def test_scores_move_only_with_their_pins(offline):
    """When this fails, raise `REVISION`, so that old baselines are regraded and not compared with new scores."""
    contexts = ["帐篷保修 3 年。", "Standard delivery takes 3 to 5 days and costs $7."]
    trace = Trace("Hello! Delivery usually takes 4 days by van. 帐篷保修三年。", contexts)
    case = {
        "input": "What does standard postage cost, and how many days?",
        "reference": "Delivery costs $7. 保修 3 年。",
    }
    metrics = [*LEXICAL, "token_f1", "rouge_l"]
    infos, scores = Grader(metrics, "offline").infos, offline(metrics, trace, **case)
    assert {name: (infos[name].pin.definition, round(scores[name].value, 3)) for name in metrics} == {
        "faithfulness": ("ce7d0f6f8ad0e43b", 0.559),
        "answer_relevancy": ("2f4e6b09fec6b001", 0.4),
        "context_recall": ("458991988cbd77bb", 1.0),
        "context_precision": ("a08e87238bbdd213", 1.0),
        "answer_correctness": ("0b7b302a9042bc18", 0.391),
        "token_f1": ("083212dec2048f84", 0.381),
        "rouge_l": ("6a61f72bbafc10eb", 0.381),
    }
