"""Text, numbers, lists and tool calls, from cells as people and programs fill them."""

import ast
import io
import math
import re
import tokenize
import unicodedata
import warnings
from typing import Any

from evalnb.formats.fields import near_miss
from evalnb.formats.parsing import parse_json
from evalnb.formats.table import first_of
from evalnb.project.validation import validated
from evalnb.records import Check, EvalnbError, ToolCall, fingerprint
from evalnb.records.trace import as_text

MAX_LITERAL = 1_000_000
_NO_VALUE = re.compile(
    r"|nan|na|n/a|<na>|none|null|-+|–|—|/|\?|#[a-z/0]+[!?]?|error|failed to \w+|timeout|无|[+-]?inf\w*"
)
_NO_CALL = re.compile(r"none|no( tools?| calls?)?|(无|没有|无需|不需要?|不)(调用)?(工具)?|否", re.IGNORECASE)
_NO_ERROR = re.compile(r"0|false|none|null|nan|n/a|no|-|无", re.IGNORECASE)
_WORD = re.compile(r"[\u3040-\u9fff]{1,10}|(?<![\w-])[^\W\d_]{1,12}(?![\w-])")  # never a piece of a key or a code
_PASSED = ["pass", "passed", "correct", "通过", "正确", "合格"]
_FAILED = ["fail", "failed", "incorrect", "wrong", "不通过", "未通过", "错误", "不合格"]
_YES = [*_PASSED, "true", "yes", "y", "是", "对", "✓", "✅"]
_NO = [*_FAILED, "false", "no", "n", "否", "错", "✗", "❌"]
_VERDICTS = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)
_ARGUMENT_KEYS = ("arguments", "args", "input_parameters", "inputParameters", "tool_input", "parameters", "input")
_CHECK_KINDS = ("equals", "contains", "icontains", "contains_any", "contains_all", "starts_with", "regex", "json")


def is_blank(cell: Any) -> bool:
    """Whether a cell holds nothing."""
    return not cell or cell.isspace() if isinstance(cell, str) else cell is None or cell != cell


def text(cell: Any) -> str:
    """A cell as text. pandas and Excel turn 7 into 7.0, which is undone."""
    if isinstance(cell, str):
        return cell
    if is_blank(cell):
        return ""
    try:
        return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else as_text(cell)
    except (UnicodeEncodeError, TypeError):  # half an emoji, or keys that JSON cannot hold
        return repr(cell)


def label(cell: Any) -> str | None:
    """An id or a category, in which spaces around it and the way that an accent is encoded mean nothing."""
    return unicodedata.normalize("NFC", text(cell).strip()) or None


def error_text(cell: Any) -> str | None:
    """The error in a cell, unless it says that there was none."""
    return None if is_blank(cell) or _NO_ERROR.fullmatch(text(cell).strip()) else text(cell)


def made_id(question: str, content: Any) -> str:
    """An id that shows a question's first words, and is told apart by a fingerprint of `content`."""
    words = "-".join(_WORD.findall(question[:80].lower()))
    if len(words) > 20:
        words = words[:21].rpartition("-")[0] or words[:10]
    return f"{words or 'q'}-{fingerprint(content)[:10]}"


def number(cell: Any, *, decimal_comma: bool = False) -> float | None:
    """A finite number, a bool for a verdict such as `pass`, or None for a mark of no value. Else ValueError."""
    if cell is None or isinstance(cell, bool):
        return cell
    try:
        if isinstance(cell, str) and "_" in cell:  # Python would read 1_5 as 15
            raise ValueError(cell)
        value = float(cell)
    except (TypeError, ValueError, OverflowError):
        return _spelt_number(text(cell), decimal_comma)
    return value if math.isfinite(value) else None


def is_outcome(cell: Any) -> bool:
    """Whether a cell says that a case passed or failed, which a yes or a no need not mean."""
    return isinstance(cell, str) and cell.strip().lower() in (*_PASSED, *_FAILED)


def _spelt_number(cell: str, decimal_comma: bool) -> float | None:
    spelt = unicodedata.normalize("NFKC", cell[:80]).strip().lower().replace("−", "-")
    if _NO_VALUE.fullmatch(spelt):
        return None
    if spelt in _VERDICTS:
        return _VERDICTS[spelt]
    found = re.fullmatch(r"\$?([+-]?(?:\d+[.,]?\d*|\.\d+)(?:e[+-]?\d{1,3})?) ?(%|分)?", spelt)
    if not found:
        raise ValueError(f"{cell[:40]!r} is not a number")
    if not decimal_comma and re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", found[1]):
        raise ValueError(f"the comma in {cell!r} may mark decimals or thousands")
    value = float(found[1].replace(",", "."))
    if not math.isfinite(value):
        return None
    return round(value / 100, 15) if found[2] == "%" else value


def structure(cell: Any) -> Any:
    """The list or mapping that a cell spells in JSON, or as Python or NumPy print it; else the cell itself."""
    if not isinstance(cell, str) or (spelt := cell.strip())[:1] + spelt[-1:] not in ("[]", "{}"):
        return cell
    try:
        return parse_json(spelt, "a cell")
    except EvalnbError:
        pass
    if len(spelt) > MAX_LITERAL:
        raise EvalnbError(f"a list in a cell has over {MAX_LITERAL:,} characters. Save the file as JSON Lines.")
    try:
        with warnings.catch_warnings(action="ignore"):  # of a stray backslash
            found = ast.literal_eval(_with_commas(spelt))
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError, tokenize.TokenError):
        return cell
    return found if isinstance(found, list | dict) else cell


def _with_commas(literal: str) -> str:
    """NumPy prints no comma between strings, and Python would join them into one."""
    parts, after_string = [], False
    for token in tokenize.generate_tokens(io.StringIO(literal).readline):
        if token.string.strip():
            parts.append(f",{token.string}" if after_string and token.type == tokenize.STRING else token.string)
            after_string = token.type == tokenize.STRING
    return " ".join(parts)


def items(cell: Any, separators: str | None = None) -> list[Any]:
    """A cell as a list. Plain text is split at the pattern `separators`, if there is one."""
    if isinstance(found := structure(cell), list | tuple):
        return [item for item in found if not is_blank(item)]
    if isinstance(found, str) and separators:
        return [part.strip() for part in re.split(separators, found) if part.strip()]
    return [] if is_blank(found) else [found]


def tool_calls(cell: Any) -> list[ToolCall]:
    """Calls in any tool's spelling, or just their names."""
    if isinstance(found := structure(cell), str) and _NO_CALL.fullmatch(found.strip()):
        return []
    if isinstance(found, str) and re.search(r"[\[{(（【]", found):
        raise EvalnbError(f"cannot read tool calls from {found[:60]!r}. Write names with ; between them, or JSON.")
    return [tool_call(call) for call in items(found, r"[;；,，、|／\n]")]


def tool_call(call: Any) -> ToolCall:
    """One call in any tool's spelling."""
    if isinstance(call, str | ToolCall):
        return ToolCall(call) if isinstance(call, str) else call
    inner = call["function"] if isinstance(call, dict) and isinstance(call.get("function"), dict) else call
    name = first_of(inner, "name", "tool_name", "function", "tool") if isinstance(inner, dict) else None
    if not isinstance(name, str):
        raise EvalnbError(f"{text(call)[:60]} is not a tool call. Give a name, or {{name: ..., arguments: {{...}}}}.")
    arguments = first_of(inner, *_ARGUMENT_KEYS, "kwargs")
    for key in inner.keys() - {"name", "id", "type", *_ARGUMENT_KEYS} if arguments is None else ():
        if near_miss(str(key), ["arguments"]):
            raise EvalnbError(f"the call of {name} has the unknown key {key!r}. Did you mean 'arguments'?")
    return ToolCall(name, arguments, first_of(call, "result", "output"))


def checks(cell: Any) -> list[Check]:
    """Checks as `{kind, value, negate}`, or in short as `{contains: nine}`."""
    found = []
    for check in items(cell):
        if isinstance(check, dict) and len(check) == 1 and "kind" not in check:
            [(kind, value)] = check.items()
            check = {"kind": kind, "value": value}
        found.append(check if isinstance(check, Check) else validated(check, Check, "checks"))
        if found[-1].kind not in _CHECK_KINDS:
            raise EvalnbError(f"there is no check {found[-1].kind!r}. Use one of: {', '.join(_CHECK_KINDS)}.")
    return found
