"""Conversations from any tool, as OpenAI chat messages."""

from typing import Any

import msgspec

from evalnb.formats import cells
from evalnb.formats.table import Row, Table, first_of
from evalnb.records import EvalnbError, ToolCall
from evalnb.records.trace import as_text

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "gpt": "assistant", "function": "tool"}
_KNOWN_ROLES = {*_ROLES, *_ROLES.values(), "system", "developer"}
_MEDIA = ("inline_data", "inlineData", "file_data", "fileData", "image_url", "image", "input_audio", "audio", "file")


def _role(message: Row) -> str:
    return str(first_of(message, "role", "type", "from") or "").lower()


def is_message(value: Any) -> bool:
    """Whether this is one turn of a chat, or Google's `Content`."""
    return isinstance(value, dict) and (_role(value) in _KNOWN_ROLES or isinstance(value.get("parts"), list))


def is_conversation(value: Any) -> bool:
    """Whether this is a list of turns."""
    return isinstance(value, list) and bool(value) and all(map(is_message, value))


def chat(conversation: Any, table: Table, role: str = "user") -> list[Row]:
    """One message or several in OpenAI's form. `role` is for those that name none."""
    listed = [conversation] if isinstance(conversation, dict) else conversation or []
    if not isinstance(listed, list) or not all(isinstance(message, dict) for message in listed):
        raise EvalnbError(f"expected chat messages, as [{{role, content}}], not {cells.text(conversation)[:60]!r}.")
    if odd := [each for each in listed if not is_message(each) and not {"role", "content"} & each.keys()]:
        raise EvalnbError(f"{cells.text(odd[0])[:60]} is not a chat message. Give each a role and a content.")
    messages = [converted for message in listed for converted in _converted(message, table, role)]
    _link_results(messages)
    return messages


def _converted(message: Row, table: Table, default_role: str) -> list[Row]:
    role = _ROLES.get(_role(message), _role(message)) or default_role
    content = first_of(message, "parts", "content", "value", "text")
    calls = [*cells.items(first_of(message, "tool_calls", "tools_called")), *cells.items(message.get("function_call"))]
    texts, results = [], []
    for part in content if isinstance(content, list) else [content]:
        if not isinstance(part, dict) or not isinstance(content, list):
            texts.append(cells.text(part))
        elif call := first_of(part, "function_call", "functionCall") or (part.get("type") == "tool_use" and part):
            calls.append(call)
        elif reply := first_of(part, "function_response", "functionResponse"):
            results.append(_result(reply.get("id"), reply.get("response")))
        elif part.get("type") == "tool_result":
            results.append(_result(part.get("tool_use_id"), part.get("content")))
        elif part.get("text") is not None and not part.get("thought"):
            texts.append(cells.text(part["text"]))
        elif first_of(part, *_MEDIA, "source"):
            table.notice("Images, audio and files in messages were left out: evalnb carries only their text.")
    if role == "tool":
        return results or [_result(message.get("tool_call_id"), "".join(texts))]
    said: Row = {"role": "assistant" if calls else role, "content": "\n".join(filter(None, texts))}
    if calls:
        said["tool_calls"] = list(map(_call, calls))
    answered = [_result(_id(call), found.result) for call in calls if (found := cells.tool_call(call)).result]
    return [*results, *([said] if said["content"] or calls or not results else []), *answered]


def _id(call: Any) -> Any:
    return call.get("id") if isinstance(call, dict) else None


def _call(call: Any) -> Row:
    found = cells.tool_call(call)
    function = {"name": found.name, "arguments": as_text(found.arguments or {})}
    return {"id": _id(call), "type": "function", "function": function}


def _result(call_id: Any, content: Any) -> Row:
    return {"role": "tool", "tool_call_id": call_id, "content": cells.text(content)}


def _link_results(messages: list[Row]) -> None:
    """Number the calls anew. Files repeat ids, omit them, or draw new ones for each run, which would unpair a case."""
    waiting: list[tuple[Any, str]] = []
    count = 0
    for message in messages:
        if message["role"] != "tool" and message.get("tool_calls"):
            waiting = []
            for call in message["tool_calls"]:
                count += 1
                waiting.append((call["id"], f"call_{count}"))
                call["id"] = f"call_{count}"
        elif message["role"] == "tool" and waiting:
            position = next((n for n, (given, _) in enumerate(waiting) if given == message["tool_call_id"]), 0)
            message["tool_call_id"] = waiting.pop(position)[1]


def split(messages: list[Row]) -> tuple[list[Row], str, list[Row]]:
    """What came before the user's last message, its text, and what came after."""
    roles = [message["role"] for message in messages]
    # OpenAI's evals often put the whole task in one system message.
    asker = "user" if "user" in roles else "system"
    if asker not in roles:
        return [], "", messages
    last = len(roles) - 1 - roles[::-1].index(asker)
    if set(roles[last + 1 :]) == {"system"}:  # they may also give a passage first, and the task after it
        return messages[:last], "\n\n".join(message["content"] for message in messages[last:]), []
    return messages[:last], messages[last]["content"], messages[last + 1 :]


def final_text(messages: list[Row]) -> str:
    """The last thing that the assistant said."""
    return next((each["content"] for each in reversed(messages) if each["role"] == "assistant" and each["content"]), "")


def calls_in(messages: list[Row]) -> list[ToolCall]:
    """The calls that the assistant made, with their results."""
    results = {each["tool_call_id"]: each["content"] for each in messages if each["role"] == "tool"}
    calls = (call for message in messages for call in message.get("tool_calls", ()))
    return [ToolCall(**call["function"], result=results.get(call["id"])) for call in calls]


def expected_calls(calls: list[ToolCall]) -> list[ToolCall]:
    """Calls as an expectation, which says nothing of results."""
    return [msgspec.structs.replace(call, result=None) for call in calls]


def text_of(content: Any, table: Table) -> str:
    """The text of a message, or a cell's own."""
    if not is_message(content):
        return cells.text(content)
    return "\n".join(each["content"] for each in chat(content, table) if each["role"] != "tool")


def rubric_text(rubric: Any) -> str:
    """A rubric's sentence, from under the keys that Google wraps it in."""
    keys = ("content", "rubric_content", "rubricContent", "property", "description", "text_property", "textProperty")
    while isinstance(rubric, dict) and (inner := first_of(rubric, *keys)):
        rubric = inner
    return cells.text(rubric)
