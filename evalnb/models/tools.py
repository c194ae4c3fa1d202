"""Plain Python functions as a model's tools."""

import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, get_type_hints

import msgspec

from evalnb.models.background import as_async
from evalnb.project.secrets import mask
from evalnb.records import EvalnbError, RunStopped, ToolCall, describe_error
from evalnb.records.trace import as_text

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_PARAMETER_SECTION = re.compile(r"^(Args|Arguments|Parameters|参数)[:：]?$|^:param ", re.M)


class Tool:
    """A function, described for a model by its signature and docstring."""

    def __init__(self, function: Callable[..., Any]) -> None:
        source = getattr(function, "func", function)  # a partial is described by what it wraps
        self.name: str = getattr(function, "__name__", None) or getattr(source, "__name__", "")
        if not callable(function) or not _NAME.fullmatch(self.name):
            raise EvalnbError(
                f"{self.name or function!r} cannot be a tool. Give a function defined with def, "
                "named in ASCII letters, digits and underscores."
            )
        self._function = function
        # What a partial has bound is the user's choice, and may be a credential.
        self._parameters = {
            name: parameter
            for name, parameter in inspect.signature(function).parameters.items()
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            and name not in getattr(function, "keywords", ())
        }
        self._types = {name: _type_of(parameter, source) for name, parameter in self._parameters.items()}
        self.spec: dict[str, Any] = {"type": "function", "function": self._describe(inspect.getdoc(source) or "")}

    def _describe(self, docstring: str) -> dict[str, Any]:
        try:
            schemas, definitions = msgspec.json.schema_components(self._types.values(), schema_hook=_own_schema)
        except TypeError as error:
            raise EvalnbError(f"Tool {self.name}: a parameter's type has no JSON form ({error}).") from None
        properties = dict(zip(self._types, schemas, strict=True))
        section = _PARAMETER_SECTION.search(docstring)
        for name, schema in properties.items():
            _make_portable(schema, definitions)
            if section and (note := _note_on(name, docstring[section.start() :])):
                schema.setdefault("description", note)
        required = [name for name, parameter in self._parameters.items() if parameter.default is parameter.empty]
        parameters = {"type": "object", "properties": properties, "required": required}
        return {
            "name": self.name,
            "description": docstring[: section.start() if section else None].strip(),
            "parameters": parameters | ({"$defs": definitions} if definitions else {}),
        }

    async def run(self, call: ToolCall) -> str:
        """The result as text. A failure is a result too, for the model to read and mend."""
        try:
            arguments = self._convert({} if call.arguments is None else call.arguments)
            ordered = [
                arguments.pop(name, parameter.default)
                for name, parameter in self._parameters.items()
                if parameter.kind is parameter.POSITIONAL_ONLY
            ]
            result = await as_async(self._function)(*ordered, **arguments)
            return as_text(result.model_dump() if hasattr(result, "model_dump") else result)
        except RunStopped:
            raise
        except Exception as error:
            return mask(f"Error: {describe_error(error)}")

    def _convert(self, arguments: dict[str, Any] | str) -> dict[str, Any]:
        if isinstance(arguments, str):
            raise ValueError("the arguments are not a JSON object")
        missing = [name for name in self.spec["function"]["parameters"]["required"] if name not in arguments]
        if wrong := missing or [name for name in arguments if name not in self._types]:
            problem = "missing" if missing else "unknown"
            raise TypeError(f"{problem} argument {wrong[0]!r}; {self.name} takes: {', '.join(self._types) or 'none'}")
        return {name: self._convert_one(name, value) for name, value in arguments.items()}

    def _convert_one(self, name: str, value: Any) -> Any:
        if value is None and self._parameters[name].default is None:
            return None
        try:
            return msgspec.convert(value, self._types[name], strict=False, dec_hook=_own_value)
        except msgspec.ValidationError as error:
            raise TypeError(f"argument {name!r}: {error}") from None


def _type_of(parameter: inspect.Parameter, function: Callable[..., Any]) -> Any:
    if parameter.annotation is parameter.empty:
        return type(parameter.default) if isinstance(parameter.default, str | bool) else Any
    with suppress(NameError):  # an annotation that only a type checker can resolve
        holder = type("Holder", (), {"__annotations__": {"it": parameter.annotation}})
        return get_type_hints(holder, getattr(inspect.unwrap(function), "__globals__", {}), {}, True)["it"]
    return Any


def _make_portable(schema: Any, definitions: dict[str, Any]) -> None:
    """Gather definitions at the root, where references look, and give choices the type that Gemini insists on."""
    if isinstance(schema, dict):
        definitions.update(schema.pop("$defs", {}))
        if isinstance(choices := schema.get("enum"), list) and all(isinstance(choice, str) for choice in choices):
            schema.setdefault("type", "string")
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        _make_portable(part, definitions)


def _own_schema(kind: type) -> dict[str, Any]:
    """Pydantic models describe themselves."""
    if not hasattr(kind, "model_json_schema"):
        raise TypeError(kind.__name__)
    schema: dict[str, Any] = kind.model_json_schema()
    return schema


def _own_value(kind: Any, value: Any) -> Any:
    return kind.model_validate(value)


def _note_on(name: str, section: str) -> str:
    """What a Google, NumPy or Sphinx docstring says of a parameter, with the lines indented below it."""
    found = re.search(
        rf"^( *)(?::param (?:\S+ )?)?{name}( :.*$|$|(?: \(.*?\))?[:：])(.*(?:\n\1 +\S.*)*)", section, re.M
    )
    return " ".join(found[3].split()) if found else ""
