"""The names that people and other tools give to evalnb's fields."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from evalnb.records import EvalnbError, did_you_mean

Columns = Mapping[str, str | None]
"""The user's own choice: a field, and the column that holds it or None for no column."""

# Names after the bar count only where no column has a name from before it, and then in this order.
# Case, spaces and punctuation do not matter. A star stands for any beginning.
CASE_FIELDS = {
    "id": "case_id eval_case_id eval_id test_id test_case_id sample_id question_id task_id instance_id example_id qid "
    "题号 用例编号 用例id 问题id 问题编号 题目编号 | id 编号 scenario_id dialog_num uid uuid case name test_name "
    "用例 用例名称 序号 no column_1",
    "input": "input question user_input query user_query user_question user_message 问题 输入 提问 题目 用户输入 "
    "| prompt user_prompt instruction inputs questions problem q *问题 *提问 问句 提示词",
    "reference": "reference references ground_truth ground_truths expected expected_output expected_answer "
    "expected_response expected_result reference_answer reference_output gold gold_answer golden_answer correct_answer "
    "ground_truth_answer standard_answer std_answer 期望回复 预期回复 标准回复 参考回复 "
    "ideal ideal_answer 参考答案 标准答案 正确答案 期望答案 预期答案 期望输出 预期输出 期望回答 预期回答 参考回答 "
    "标准回答 期望结果 预期结果 | target expected_outcome answers",
    "category": "category 类别 分类 | type question_type 类型 问题类型 问题分类 题型 topic 主题",
    "history": "history chat_history conversation_history 历史对话 对话历史 |",
    "messages": "messages | conversation conversations turns 对话",
    "expected_tools": "expected_tools expected_tool expected_tool_calls reference_tool_calls expected_tool_use "
    "期望工具 预期工具 |",
    "rubrics": "rubrics rubric 必答点 评分标准 评分要点 |",
    "checks": "checks |",
    "group": "group | 分组",
    "suites": "suites | suite 套件 测试套件 所属套件 用例集",
    "retired": "retired_reason retirement_reason 停用原因 停用理由 | retired 停用 是否停用 已停用",
    "metadata": "metadata additional_metadata | meta",
}
ANSWER_FIELDS = {
    "output": "output actual_output actual actual_answer actual_response model_output model_answer model_response "
    "generated_answer prediction 输出 模型输出 模型回答 模型答案 实际输出 实际回答 实际结果 系统回答 "
    "机器人回答 机器人回复 机器人答案 ai回答 ai回复 助手回答 助手回复 模型回复 系统回复 实际回复 bot_answer bot_reply "
    "bot_response "
    "| response answer completion 回答 回复 答案",
    "contexts": "contexts retrieved_contexts retrieval_context 检索结果 检索内容 召回内容 | context 上下文",
    "tool_calls": "tool_calls tools_called actual_tool_calls 工具调用 |",
    "trial": "trial | epoch repeat repetition attempt",
    "variant": "variant | system run run_name experiment model model_name provider prompt_version 系统 模型",
    "error": "error error_message | exception 报错 错误信息",
    "latency": "latency latency_s latency_sec latency_seconds | 耗时 延迟",
    "latency_ms": "latency_ms | duration_ms 耗时ms",
    "cost": "cost cost_usd |",
    "usage": "usage |",
    "trace_metadata": "trace_metadata |",
}
SCORE_FIELDS = {
    "metric": "metric metric_name 指标 | scorer evaluator",
    "value": "value | score 得分 分数 评分 值",
    "status": "status |",
    "reason": "reason | explanation reasoning rationale 理由 原因 评分理由",
    "scores": "scores | metrics",
}
FIELDS = CASE_FIELDS | ANSWER_FIELDS | SCORE_FIELDS
LESS_SURE = 1


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """A name without its case, width, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def _known_names() -> tuple[dict[str, tuple[str, int]], dict[str, tuple[str, int]]]:
    whole: dict[str, tuple[str, int]] = {}
    endings: dict[str, tuple[str, int]] = {}
    for field, names in FIELDS.items():
        sure, less_sure = (part.split() for part in names.split("|"))
        for rank, name in [*((0, name) for name in sure), *enumerate(less_sure, LESS_SURE)]:
            (endings if name.startswith("*") else whole)[plain_name(name)] = field, rank
    return whole, endings


_WHOLE, _ENDINGS = _known_names()


@lru_cache(maxsize=4096)
def field_of(column: str) -> tuple[str, int] | None:
    """The field that a header names, and a rank that is 0 for a sure name. `question(问题)` counts by either part."""
    if len(column) > 80:
        return None
    name, parts = plain_name(column), re.split(r"[(（\[【/\n]", column)
    bilingual = len(parts) == 2 and parts[0].isascii() != parts[1].isascii()
    for candidate in (name, *map(plain_name, parts if bilingual else ())):
        if candidate in _WHOLE:
            return _WHOLE[candidate]
    return next((found for end, found in _ENDINGS.items() if name.endswith(end) and len(name) <= len(end) + 4), None)


def field_name(column: str) -> str | None:
    """The field that a header names, surely or not."""
    return found[0] if (found := field_of(column)) else None


def option(field: str, column: str) -> str:
    """How to name a column, for a message."""
    return f'columns={{"{field}": "{column}"}} (--column "{field}={column}")'


def map_columns(headers: Sequence[str], fields: Iterable[str], chosen: Columns, where: str) -> dict[str, str]:
    """The column of each of `fields` that has one."""
    named = {field: _find(field, column, headers, where) for field, column in chosen.items()}
    candidates: dict[str, list[tuple[int, str]]] = {field: [] for field in fields if field not in named}
    for header in headers:
        if header not in named.values() and (found := field_of(header)) and found[0] in candidates:
            candidates[found[0]].append((found[1], header))
    mapping = {field: _best(field, ranked, where) for field, ranked in candidates.items() if ranked}
    return mapping | {field: column for field, column in named.items() if column is not None}


def _find(field: str, column: str | None, headers: Sequence[str], where: str) -> str | None:
    if field not in FIELDS:
        hint = f" Write the field first: {option(column, field)}." if column in FIELDS else did_you_mean(field, FIELDS)
        raise EvalnbError(f"columns: evalnb has no field {field!r}.{hint}")
    return None if column is None else find_column(str(column), headers, where)


def find_column(column: str, headers: Sequence[str], where: str) -> str:
    """The header that the user means."""
    alike = [column] if column in headers else [each for each in headers if plain_name(each) == plain_name(column)]
    if len(alike) != 1:
        raise EvalnbError(f"{where} has no column {column!r}.{did_you_mean(column, headers)}")
    return alike[0]


def _best(field: str, ranked: list[tuple[int, str]], where: str) -> str:
    first = [header for rank, header in ranked if rank == min(ranked)[0]]
    own = [header for header in first if plain_name(header) == plain_name(field)]
    if len(best := own or first) > 1:
        raise EvalnbError(
            f"{where}: both {best[0]!r} and {best[1]!r} could be the {field}. Choose one: {option(field, best[0])}."
        )
    return best[0]


def near_miss(column: str, fields: Iterable[str]) -> str | None:
    """The field that an unknown column looks like a misspelling of."""
    from difflib import get_close_matches

    return next(iter(get_close_matches(column.lower(), list(fields), n=1, cutoff=0.85)), None)
