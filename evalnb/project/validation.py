"""Turning settings that people wrote into typed records, with errors that name the place."""

import re
from collections.abc import Sequence
from typing import Any, TypeVar, get_args

import msgspec
from msgspec import inspect

from evalnb.records import EvalnbError, did_you_mean
from evalnb.records.wording import Language

T = TypeVar("T")


def validated(data: Any, kind: type[T], where: str) -> T:
    """`data` as a `kind`. An unknown key or choice is an error that offers the known ones."""
    data = _checked(data, inspect.type_info(kind), where)
    try:
        return msgspec.convert(data, kind, strict=False)
    except msgspec.ValidationError as error:
        problem = re.sub(r" - at `\$\.?(.*)`", r" at \1", str(error))
        raise EvalnbError(f"{where}: {problem}. Correct that value.") from None


def _checked(data: Any, kind: inspect.Type, where: str) -> Any:
    """The data with each choice as its type spells it."""
    if isinstance(kind, inspect.UnionType):
        options = [option for option in kind.types if not isinstance(option, inspect.NoneType)]
        for option in options if data is not None else ():
            if len(options) == 1 or isinstance(data, str) or not isinstance(option, inspect.LiteralType):
                data = _checked(data, option, where)
    elif isinstance(kind, inspect.LiteralType):
        return _choice(data, kind.values, where)
    elif isinstance(kind, inspect.StructType) and isinstance(data, dict):
        fields = {field.encode_name: field.type for field in kind.fields}
        for key in (key for key in data if key not in fields):
            raise EvalnbError(f"{where}: unknown key {key!r}.{did_you_mean(str(key), fields)}")
        return {key: _checked(value, fields[key], f"{where}, {key}") for key, value in data.items()}
    elif isinstance(kind, inspect.DictType) and isinstance(data, dict):
        return {key: _checked(value, kind.value_type, f"{where}, {key}") for key, value in data.items()}
    elif isinstance(kind, inspect.ListType) and isinstance(data, list):
        return [_checked(item, kind.item_type, f"{where}, item {number}") for number, item in enumerate(data, 1)]
    return data


def _choice(given: Any, allowed: Sequence[object], where: str) -> object:
    """Letter case does not matter, nor does a language's region, as in `zh-CN`."""
    typed = str(given).casefold()
    if set(allowed) == set(get_args(Language)):
        typed = re.split(r"[-_]", typed)[0]
    for value in allowed:
        if str(value).casefold() == typed:
            return value
    raise EvalnbError(f"{where}: {given!r} is not allowed. Write one of: {', '.join(map(str, allowed))}.")
