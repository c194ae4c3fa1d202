"""A table's rows as cases and answers."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from evalnb.formats import cells, messages
from evalnb.formats.fields import field_name, option, plain_name
from evalnb.formats.layout import Purpose
from evalnb.formats.table import Row, Table, first_of
from evalnb.records import Case, EvalnbError, Trace, Usage

_RUBRIC_SEPARATORS = r"[\n／；]|;\s"
_NO = re.compile(r"0|false|no?|none|null|nan|n/a|active|[-–—/]|否|无|不|未停用|不停用|启用|在用", re.IGNORECASE)
_UNSTATED = re.compile(r"[-–—/]+|n/?a|nan|null|不适用", re.IGNORECASE)
_YES = re.compile(r"1|true|y(es)?|retired|[x×√✓✔]|是|已?停用", re.IGNORECASE)


@dataclass(slots=True)
class Entry:
    """One row: a case, and what a system did with it."""

    index: int
    case: Case
    trace: Trace | None = None
    error: str | None = None
    trial: str | None = None
    variant: str | None = None
    metric: str | None = None
    retired: str | None = None
    """Why the case is no longer run."""


def read_entries(table: Table, mapping: dict[str, str], purpose: Purpose, used: Collection[str] = ()) -> list[Entry]:
    """An entry a row that is not retired. Columns that are neither mapped nor `used` become metadata."""
    reader, entries = _RowReader(table, mapping, purpose, used), []
    for index, row in enumerate(table.rows):
        try:
            entries.append(reader.entry(index, row))
        except EvalnbError as error:
            raise table.problem(index, error) from None
    _unify_categories(entries, table)
    _give_ids([entry for entry in entries if not entry.case.id], table)
    table.retired |= {entry.case.id: entry.retired for entry in entries if entry.retired}
    if entries and all(entry.retired for entry in entries):
        raise EvalnbError(f"{table.where}: every case is retired. Empty {mapping['retired']!r} for those to run.")
    return [entry for entry in entries if not entry.retired]


class _RowReader:
    def __init__(self, table: Table, mapping: dict[str, str], purpose: Purpose, used: Collection[str]) -> None:
        self._table, self._mapping, self._purpose = table, mapping, purpose
        self._taken = {*mapping.values(), *used}
        # A sheet may have both a column to tick and one for the reason.
        self._retiring = [mapping["retired"]] if "retired" in mapping else []
        if self._retiring:
            self._retiring += [
                name for name in table.headers if name not in self._taken and field_name(name) == "retired"
            ]
            self._taken.update(self._retiring)
        # deepeval joins passages with a bar, which in another file would be part of a Markdown table.
        is_deepeval = {"retrievalcontext", "actualoutput"} & set(map(plain_name, self._taken))
        self._context_separator = r"\|" if is_deepeval else None
        # ragas expects calls of a whole dialogue, not of its last turn.
        self._whole_dialogue = mapping.get("expected_tools") == "reference_tool_calls"

    def entry(self, index: int, row: Row) -> Entry:
        given = {field: cell for field, column in self._mapping.items() if not cells.is_blank(cell := row.get(column))}
        history, question, reply = self._conversation(given)
        retired = self._why_retired(row) if self._retiring else None
        if not question.strip() and not ((self._purpose == "results" or retired) and "id" in given):
            column = first_of(self._mapping, "input", "messages", "id")
            raise EvalnbError(f"{column!r} is empty or missing. Fill it in, or remove the case.")
        expected = self._expected(given, reply)
        case = Case(
            cells.label(given.get("id")) or "",
            question,
            category=cells.label(given["category"]) if "category" in given else None,
            group=cells.label(given["group"]) if "group" in given else None,
            history=history,
            metadata=self._metadata(row, given),
            **expected,
        )
        entry = Entry(index, case, retired=retired)
        if self._purpose != "cases":
            self._add_answer(entry, given, reply)
        return entry

    def _why_retired(self, row: Row) -> str | None:
        said = [text for column in self._retiring if (text := cells.label(row.get(column)))]
        reasons = [text for text in said if not (_YES.fullmatch(text) or _NO.fullmatch(text))]
        if not reasons and any(map(_YES.fullmatch, said)):
            raise EvalnbError(
                f"a retired case needs a reason. Write why in {self._retiring[0]!r}. "
                'If that column means something else, pass columns={"retired": None}.'
            )
        return reasons[0] if reasons and not any(map(_NO.fullmatch, said)) else None

    def _conversation(self, given: Row) -> tuple[list[Row], str, list[Row]]:
        """The earlier turns, the text to answer, and the turns that answer it."""
        table, asked = self._table, given.get("input")
        history = messages.chat(cells.structure(given["history"]), table) if "history" in given else []
        turns = messages.chat(cells.structure(given["messages"]), table) if "messages" in given else []
        spelt = cells.structure(asked) if table.sheet else asked
        if messages.is_conversation(spelt) or messages.is_message(spelt):
            earlier, question, reply = messages.split(messages.chat(spelt, table))
            return history + earlier, question, reply or turns
        if asked is None:
            earlier, question, reply = messages.split(turns)
            return history + earlier, question, reply
        return history, self._text(asked), turns

    def _text(self, cell: Any) -> str:
        found = messages.text_of(cell, self._table)
        return found.strip() if self._table.sheet else found

    def _expected(self, given: Row, reply: list[Row]) -> Row:
        expected: Row = {}
        if "reference" in given:
            expected["reference"] = self._reference(given["reference"])
        if self._purpose == "cases" and reply and "reference" in given:
            self._table.notice("The turns after the last user message were left out, as the case has a reference.")
        elif self._purpose == "cases" and reply:
            self._table.notice("The assistant's turns after the last user message were read as what is expected.")
            expected["reference"] = messages.final_text(reply) or None
            expected["expected_tools"] = messages.expected_calls(messages.calls_in(reply)) or None
        if "expected_tools" in given and not _UNSTATED.fullmatch(cells.text(given["expected_tools"]).strip()):
            expected["expected_tools"] = messages.expected_calls(cells.tool_calls(given["expected_tools"]))
        if "rubrics" in given:
            expected["rubrics"] = self._rubrics(cells.structure(given["rubrics"]))
        if "checks" in given:
            expected["checks"] = cells.checks(given["checks"])
        return expected

    def _rubrics(self, cell: Any) -> list[str]:
        if isinstance(cell, dict) and cell and all(re.fullmatch(r"score\d_description", str(key)) for key in cell):
            self._table.notice("A rubric that describes each score was read as its best score's description.")
            return [cells.text(cell[max(cell)])]
        return list(map(messages.rubric_text, cells.items(cell, _RUBRIC_SEPARATORS if self._table.sheet else None)))

    def _reference(self, cell: Any) -> str | list[str] | None:
        spelt = cells.structure(cell) if self._table.sheet else cell
        if isinstance(spelt, dict) and "answer_start" in spelt:  # SQuAD's layout
            spelt = cell = list(dict.fromkeys(cells.items(spelt.get("text"))))
        if isinstance(spelt, list | tuple) and (spelt is cell or all(isinstance(item, str) for item in spelt)):
            accepted = [self._text(item) for item in spelt if not cells.is_blank(item)]
            return accepted[0] if len(accepted) == 1 else accepted or None
        return self._text(cell) or None

    def _metadata(self, row: Row, given: Row) -> Row:
        extra = {name: cell for name, cell in row.items() if name not in self._taken and not cells.is_blank(cell)}
        if self._table.sheet:
            extra = {name: cell.strip() if isinstance(cell, str) else cell for name, cell in extra.items()}
        if "metadata" not in given:
            return extra
        own = cells.structure(given["metadata"])
        return extra | (own if isinstance(own, dict) else {self._mapping["metadata"]: own})

    def _add_answer(self, entry: Entry, given: Row, reply: list[Row]) -> None:
        entry.trial, entry.variant, entry.metric = (
            cells.label(given[field]) if field in given else None for field in ("trial", "variant", "metric")
        )
        entry.error = cells.error_text(given.get("error"))
        if not ({"output", "tool_calls"} & given.keys() or reply):
            return
        output = given.get("output")
        entry.trace = Trace(
            messages.final_text(reply) if output is None else messages.text_of(output, self._table),
            contexts=list(map(_passage, cells.items(given.get("contexts"), self._context_separator))),
            tool_calls=self._calls(given, entry.case.history + reply if self._whole_dialogue else reply),
            usage=_usage(cells.structure(given.get("usage"))),
            metadata=_trace_metadata(given, reply),
            **measures(given, self._table),
        )

    def _calls(self, given: Row, reply: list[Row]) -> list[Any]:
        """The calls in the messages, which come with their results, unless a column lists others."""
        made = messages.calls_in(reply) if reply else []
        if "tool_calls" not in given or _UNSTATED.fullmatch(cells.text(given["tool_calls"]).strip()):
            return made
        listed = cells.tool_calls(given["tool_calls"])
        return made if messages.expected_calls(made) == listed else listed


def measures(given: Row, table: Table) -> Row:
    """A row's latency in seconds and cost in dollars, from its cells by field."""
    found = {}
    for field, measure, unit in (("latency_ms", "latency", 1000), ("latency", "latency", 1), ("cost", "cost", 1)):
        try:
            if field in given and (amount := cells.number(given[field], decimal_comma=table.decimal_comma)) is not None:
                found[measure] = amount / unit
        except ValueError as error:
            raise EvalnbError(f"{field}: {error}. Write a plain number, without a unit.") from None
    return found


def _trace_metadata(given: Row, reply: list[Row]) -> Row:
    """A dialogue that went on after the input is kept whole, since only its last words are the output."""
    own = cells.structure(given.get("trace_metadata"))
    dialogue = {"messages": reply} if sum(turn["role"] == "user" for turn in reply) > 1 else {}
    return dialogue | (own if isinstance(own, dict) else {})


def _passage(context: Any) -> str:
    if isinstance(context, dict):
        context = first_of(context, "page_content", "text", "content", "context") or context
    return re.sub(r"^deepeval_source=.*?,deepeval_context=", "", cells.text(context))


def _usage(usage: Any) -> Usage | None:
    if not isinstance(usage, dict):
        return None
    names = (("input_tokens", "prompt_tokens", "prompt"), ("output_tokens", "completion_tokens", "completion"))
    counts = [count if isinstance(count := first_of(usage, *keys), int) else 0 for keys in names]
    return Usage(*counts) if any(counts) else None


def _unify_categories(entries: list[Entry], table: Table) -> None:
    """`Billing` among `billing` would slip past a rule or a filter on that category."""
    usual: dict[str, str] = {}
    meant: dict[str | None, str] = {}
    for category, _ in Counter(entry.case.category for entry in entries).most_common():
        typed = unicodedata.normalize("NFKC", category or "").casefold().rstrip(".。")
        if category and usual.setdefault(typed, category) != category:
            meant[category] = usual[typed]
            table.notice(f"The category {category!r} was read as {usual[typed]!r}.")
    for entry in entries:
        if entry.case.category in meant:
            entry.case = replace(entry.case, category=meant[entry.case.category])


def _give_ids(entries: list[Entry], table: Table) -> None:
    """Name each case after its question, so that the id outlives a new order or a corrected reference."""
    by_question = defaultdict(list)
    for entry in entries:
        by_question[cells.made_id(entry.case.input, (entry.case.input, entry.case.history))].append(entry)
    for question, alike in by_question.items():
        differ = len(alike) > 1 and len({entry.case.content for entry in alike}) > 1
        if differ and (reason := next((entry.retired for entry in alike if entry.retired), None)):
            table.retired[question] = reason  # its id before the row that replaces it was added
        seen: Counter[object] = Counter()
        for entry in alike:
            name = f"{question}-{entry.case.content[:6]}" if differ else question
            seen[key := (name, entry.trial, entry.variant, entry.metric)] += 1
            if seen[key] > 1:
                table.notice("Some cases appear more than once. Each copy was kept, under a numbered id.")
            entry.case = replace(entry.case, id=name if seen[key] == 1 else f"{name}-{seen[key]}")


def by_variant(entries: list[Entry], column: str | None) -> dict[str | None, list[Entry]]:
    """The entries of each system. Systems that share no case, as behind a router, are one."""
    groups: dict[str | None, list[Entry]] = defaultdict(list)
    for entry in entries:
        groups[entry.variant].append(entry)
    if len(groups) > 1 and plain_name(column or "") in ("model", "modelname", "provider", "system", "模型"):
        pairs = {(entry.variant, entry.case.id) for entry in entries}
        if len(pairs) == len({case_id for _, case_id in pairs}):
            for entry in entries:
                entry.case.metadata[column or ""] = entry.variant
            return {None: entries}
    return groups


def distinct_cases(entries: Iterable[Entry], table: Table) -> list[Case]:
    """Each case once. Rows may share an id only as its trials or metrics."""
    first: dict[str, Entry] = {}
    seen: dict[tuple[str, str | None, str | None], int] = {}
    for entry in entries:
        case = entry.case
        earlier = first.setdefault(case.id, entry)
        if (other := seen.setdefault((case.id, entry.trial, entry.metric), entry.index)) != entry.index:
            repeats = (
                " If the rows are trials or systems, name the column that tells them apart: "
                f"{option('trial', 'NAME')}, or likewise the variant."
            )
            raise table.problem(
                entry.index,
                f"duplicate id {case.id!r}, also at {table.place(other)}. Give each case an id of its own."
                + (repeats if entry.trace or not case.input else ""),
            )
        if earlier is not entry and case.input and case.input != earlier.case.input:
            raise table.problem(
                entry.index, f"{case.id!r} has another input at {table.place(earlier.index)}. Give each its own id."
            )
        if earlier is not entry and entry.trace and case.metadata != earlier.case.metadata:
            entry.trace = replace(entry.trace, metadata=entry.trace.metadata | case.metadata)
    return [entry.case for entry in first.values()]


def trial_numbers(entries: list[Entry]) -> list[int]:
    """Each entry's trial, counted from 0 within its case, however the file numbers them."""
    labels: dict[str, set[str]] = defaultdict(set)
    for entry in entries:
        labels[entry.case.id].add(entry.trial or "")
    numbers = {
        case_id: {label: n for n, label in enumerate(sorted(found, key=lambda label: (len(label), label)))}
        for case_id, found in labels.items()
        if len(found) > 1
    }
    return [numbers[entry.case.id][entry.trial or ""] if entry.case.id in numbers else 0 for entry in entries]
