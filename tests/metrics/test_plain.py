import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalnb import EvalnbError
from evalnb.metrics import contains, json_schema, regex
from evalnb.metrics.text import sentences, words

OVERLAPS = ["token_f1", "rouge_l"]
ORDER = {"type": "object", "properties": {"id": {"$ref": "#/$defs/id"}}, "$defs": {"id": {"type": "integer"}}}


@pytest.mark.parametrize(
    ("text", "near"),
    [
        ("七天内退款", "七天内换货"),
        ("คืนเงินภายในเจ็ดวัน", "เปลี่ยนสินค้าภายในเจ็ดวัน"),
        ("استرداد خلال سبعة أيام", "استبدال خلال سبعة أيام"),
        ("Возврат за семь дней", "Обмен за семь дней"),
        ("सात दिन में वापसी", "सात दिन में बदली"),
    ],
)
def test_overlap_works_in_any_script(graded, text, near):
    assert [score.value for score in graded(OVERLAPS, text, reference=text).values()] == [1, 1]
    assert all(0 < score.value < 1 for score in graded(OVERLAPS, near, reference=text).values())


def test_rouge_minds_order_and_f1_counts_repeats(graded):
    scores = graded(OVERLAPS, "c b a a", reference=["nothing alike", "a b c"])
    assert (scores["token_f1"].value, scores["rouge_l"].value) == pytest.approx((6 / 7, 2 / 7))


def test_comparing_needs_a_reference(graded):
    assert {score.status for score in graded([*OVERLAPS, "exact_match", "contains"]).values()} == {"not_applicable"}


def test_words():
    assert words("Ｒefund 1,200.50元 iPhone手机 don't") == [
        "refund",
        "1,200.50",
        "元",
        "iphone",
        "手",
        "机",
        "don",
        "t",
    ]
    assert words("น้ำดี सात") == ["น้ํ", "า", "ดี", "सात"]


@pytest.mark.parametrize(
    "parts",
    [
        ["可以退款。", "需要发票！", "七天内办理"],
        ["他说：“可以。”", "然后走了"],
        ["Dr. Li paid $3.50, e.g. by card. ", "Really? ", "See example.com"],
        ["คืนเงินได้ ", "ต้องมีใบเสร็จ"],
    ],
)
def test_sentences(parts):
    assert sentences("".join(parts)) == [part.strip() for part in parts]


def test_list_markers_and_rules_are_not_sentences():
    assert sentences("Steps:\n1. Open it.\n- Close it\n---") == ["Steps:", "Open it.", "Close it"]


@given(st.text("ab 退。.!?\n”ค", max_size=30))
def test_sentences_are_pieces_of_the_text_and_lose_no_word(text):
    parts = sentences(text)
    assert all(part in text for part in parts)
    assert words(" ".join(parts)) == words(text)


@pytest.mark.parametrize(
    ("answer", "reference", "value"),
    [(" PARIS.\n", "Paris", 1), ("７天。", "7天", 1), ("-5", "5", 0), ("3.5", "35", 0), ("", "!", 0), ("!", "!", 1)],
)
def test_exact_match_forgives_only_form(graded, answer, reference, value):
    assert graded("exact_match", answer, reference=reference).value == value


def test_contains(graded):
    assert graded("contains", "可以七天内退款", reference=["换货", "七天"]).value == 1
    score = graded(contains(["Refund", "receipt"]), "No refunds.")
    assert (score.value, score.reason) == (0.5, "Not in the answer: receipt.")


@pytest.mark.parametrize(
    ("answer", "value"),
    [
        ('{"id": 1}', 1),
        ('```json\n{"id": 1}\n```', 1),
        ('{"id": "1"}', 0),
        ("Here: {}", 0),
        ("NaN", 0),
        ("[" * 9999, 0),
    ],
    ids=lambda value: str(value)[:20],
)
def test_json_schema(graded, answer, value):
    assert graded(json_schema(ORDER), answer).value == value


def test_a_schema_never_fetches_a_reference(graded, server, project):
    (project / "local.json").write_text("{}", encoding="utf-8")
    for place in (f"{server.origin}/schema.json", (project / "local.json").as_uri()):
        for schema in ({"$ref": place}, {"$schema": place}):
            with pytest.raises(EvalnbError, match="cannot be used"):
                json_schema(schema)
            assert graded("checks", "{}", checks=[{"kind": "json", "value": schema}]).status == "judge_error"
    assert server.requests == []


@pytest.mark.parametrize(
    ("check", "passes"),
    [
        ({"kind": "equals", "value": "Open at 9."}, True),
        ({"kind": "contains", "value": 9}, True),
        ({"kind": "contains", "value": "open"}, False),
        ({"kind": "icontains", "value": "open"}, True),
        ({"kind": "contains_any", "value": ["8", "9"]}, True),
        ({"kind": "contains_all", "value": ["8", "9"]}, False),
        ({"kind": "starts_with", "value": "Open"}, True),
        ({"kind": "regex", "value": r"at \d"}, True),
        ({"kind": "json"}, False),
    ],
)
def test_each_check_and_its_negation(graded, check, passes):
    score = graded("checks", "Open at 9.\n", checks=[check, check | {"negate": True}])
    assert score.value == 0.5
    assert f"Failed: {'not ' * passes}{check['kind']}" in score.reason


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ({"kind": "regex", "value": "(a|aa)+$", "negate": True}, "took over 1 s"),
        ({"kind": "regex", "value": "((a{1000}){1000}){1000}"}, "repeats a part"),
        ({"kind": "regex", "value": "("}, "not a regular expression"),
        ({"kind": "contians", "value": "a"}, "Did you mean 'contains'"),
        ({"kind": "contains"}, "has no value"),
        ({"kind": "json", "value": {"type": "strnig"}}, "cannot be used"),
    ],
)
def test_a_faulty_or_endless_check_is_an_error(graded, check, message):
    score = graded("checks", "a" * 80 + "!", checks=[check])
    assert score.status == "judge_error"
    assert message in score.reason


def test_a_schemas_pattern_cannot_hang_either(graded):
    assert graded(json_schema({"pattern": "^(a|aa)+$"}), f'"{"a" * 80}!"').value == 0


def test_a_faulty_pattern_is_refused_at_once(graded):
    assert graded(regex(r"\d+ 天"), "签收后 30 天内").value == 1
    with pytest.raises(EvalnbError, match="not a regular expression"):
        regex("[")
