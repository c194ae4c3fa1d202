"""Scripted conversations, in which every turn has an expected reply."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from evalnb.formats import cells, messages
from evalnb.formats.table import Row, Table, first_of, without


@dataclass
class Turn:
    """The messages up to one reply, and the fields that say what that reply should be."""

    so_far: list[Row]
    expected: Row = field(default_factory=dict)


def conversation_rows(name: object, turns: list[Turn], shared: Row, table: Table, each_turn: bool) -> Iterator[Row]:
    """A row for the last turn, or one for each. Either way the earlier turns are its history."""
    if len(turns) > 1 and not each_turn:
        table.notice(
            "A conversation is one case, graded on its last turn, with the earlier turns as history. "
            "To grade every turn, load it with each_turn=True."
        )
    name = cells.label(name) or cells.made_id(messages.split(turns[0].so_far)[1], turns[0].so_far)
    for number, turn in enumerate(turns, 1) if each_turn else [(1, turns[-1])]:
        history, question, after = messages.split(turn.so_far)
        own = {"id": f"{name}/{number}", "group": name} if each_turn else {"id": name}
        # A reply that is expected after a tool's result is the end of the exchange that made those calls.
        calls = [*messages.calls_in(after), *turn.expected.get("expected_tools", ())]
        yield (
            shared
            | turn.expected
            | own
            | {"history": history, "input": question}
            | ({"expected_tools": calls} if calls else {})
        )


def is_dialog(row: Row) -> bool:
    """Whether each of a row's `turns` holds the whole chat so far and the message that should follow."""
    turns = row.get("turns")
    return (
        isinstance(turns, list)
        and bool(turns)
        and all(
            isinstance(turn, dict) and messages.is_conversation(first_of(turn, "query", "messages")) for turn in turns
        )
    )


def read_dialogs(dialogs: list[Row], table: Table, each_turn: bool) -> None:
    """Add such rows to a table."""
    for dialog in dialogs:
        turns = []
        for turn in dialog["turns"]:
            reply = messages.chat(first_of(turn, "ground_truth", "reference"), table, "assistant")
            expected = {"reference": messages.final_text(reply), "expected_tools": messages.calls_in(reply)}
            rest = without(turn, "query", "messages", "ground_truth", "reference")
            turns.append(Turn(messages.chat(first_of(turn, "query", "messages"), table), expected | {"metadata": rest}))
        name = first_of(dialog, "id", "dialog_id", "dialog_num")
        table.rows += conversation_rows(name, turns, without(dialog, "turns", "dialog_num"), table, each_turn)
