"""Turning settings that people wrote into typed records, with errors that name the place."""

import re
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from evalnb.records import EvalnbError, did_you_mean

T = TypeVar("T")


def validated(data: Any, kind: type[T], where: str) -> T:
    """`data` as a `kind`. An unknown key is an error with a suggestion."""
    _refuse_unknown_keys(data, inspect.type_info(kind), where)
    try:
        return msgspec.convert(data, kind, strict=False)
    except msgspec.ValidationError as error:
        problem = re.sub(r" - at `\$\.?(.*)`", r" at \1", str(error))
        raise EvalnbError(f"{where}: {problem}. Correct that value.") from None


def _refuse_unknown_keys(data: Any, kind: inspect.Type, where: str) -> None:
    if isinstance(kind, inspect.UnionType):
        for option in kind.types:
            _refuse_unknown_keys(data, option, where)
    elif isinstance(kind, inspect.StructType) and isinstance(data, dict):
        fields = {field.encode_name: field.type for field in kind.fields}
        for key, value in data.items():
            if key not in fields:
                raise EvalnbError(f"{where}: unknown key {key!r}.{did_you_mean(str(key), fields)}")
            _refuse_unknown_keys(value, fields[key], f"{where}, {key}")
    elif isinstance(kind, inspect.DictType) and isinstance(data, dict):
        for key, value in data.items():
            _refuse_unknown_keys(value, kind.value_type, f"{where}, {key}")
    elif isinstance(kind, inspect.ListType) and isinstance(data, list):
        for number, item in enumerate(data, 1):
            _refuse_unknown_keys(item, kind.item_type, f"{where}, item {number}")
