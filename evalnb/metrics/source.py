"""Reading a function's code: what it says, which names it uses and what it changes."""

import ast
import dis
import linecache
import warnings
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import Any

from evalnb.project.code import nested_code

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_NO_BEHAVIOUR = {"annotation", "returns", "type_comment", "type_params", "kind", "ctx"}
_MUTATORS = {"append", "appendleft", "extend", "insert", "add", "update", "setdefault", "pop", "popleft", "popitem"}
_MUTATORS |= {"remove", "discard", "clear", "subtract", "put"}
_STORES = {"STORE_ATTR", "STORE_SUBSCR", "DELETE_ATTR", "DELETE_SUBSCR"}
_ATTRIBUTE_LOADS = {"LOAD_ATTR", "LOAD_METHOD"}
# These differ with the code around a function, such as whether an import is in the same notebook cell.
_SCAFFOLDING = {"NOP", "PUSH_NULL", "EXTENDED_ARG", "RESUME", "PRECALL"}


def names_used(code: CodeType) -> tuple[set[str], frozenset[str]]:
    """The outside variables that the code reads, and the attribute names that it uses."""
    steps = [step for part in nested_code(code) for step in dis.get_instructions(part)]
    variables = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    attributes = frozenset(step.argval for step in steps if step.opname in {*_ATTRIBUTE_LOADS, "IMPORT_FROM"})
    return variables | set(code.co_freevars), attributes


def modules_imported(code: CodeType) -> set[str]:
    """The modules that the code imports as it runs, with the leading dots of a relative import."""
    steps = [step for part in nested_code(code) for step in dis.get_instructions(part)]
    steps = [step for step in steps if step.opname not in _SCAFFOLDING]
    imports = [(level, step) for level, step in zip(steps, steps[2:], strict=False) if step.opname == "IMPORT_NAME"]
    return {"." * level.argval + step.argval for level, step in imports}


def changed_parts(code: CodeType) -> Iterator[tuple[str, str | None, bool]]:
    """What the code changes, as (variable, its attribute or key or None for all of it, whether it is rebound)."""
    for part in nested_code(code):
        steps = [step for step in dis.get_instructions(part) if step.opname not in {*_SCAFFOLDING, "COPY"}]
        # A change and the variable that it is made through begin at the same place in the source.
        changes = {_start(step) for step in steps if _changes(step)}
        ahead = steps + steps[-1:] * 2  # from Python 3.12, a store may be the last step but one
        for step, following, third in zip(steps, ahead[1:], ahead[2:], strict=False):
            if step.opname == "STORE_GLOBAL" or (step.opname == "STORE_DEREF" and step.argval in code.co_freevars):
                yield step.argval, None, True
            elif step.opname.startswith(("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_FAST")):
                if isinstance(step.argval, tuple):  # two loads in one, placed where the first is
                    if _start(step) in changes:
                        yield step.argval[0], None, False
                    if _start(following) in changes:
                        yield step.argval[-1], _first_part(following, third), False
                elif _start(step) in changes:
                    yield step.argval, _first_part(following, third), False


def _start(step: dis.Instruction) -> tuple[int | None, int | None]:
    return (step.positions.lineno, step.positions.col_offset) if step.positions else (None, None)


def _changes(step: dis.Instruction) -> bool:
    return step.opname in _STORES or (step.opname in _ATTRIBUTE_LOADS and step.argval in _MUTATORS)


def _first_part(step: dis.Instruction, following: dis.Instruction) -> str | None:
    if step.opname == "STORE_ATTR" or (step.opname in _ATTRIBUTE_LOADS and step.argval not in _MUTATORS):
        return str(step.argval)
    subscript = following.opname.endswith("_SUBSCR") or following.argrepr == "[]"
    return step.argval if step.opname == "LOAD_CONST" and isinstance(step.argval, str) and subscript else None


def code_text(code: CodeType) -> Any:
    """The function's syntax tree as plain data; its bytecode where the source is gone or has been edited since."""
    linecache.checkcache(code.co_filename)
    running = _behaviour(code)
    tree, compiled = _parsed("".join(linecache.getlines(code.co_filename)))
    for candidate in compiled:
        same = candidate.co_name == code.co_name and _behaviour(candidate) == running
        if same and (node := _node_of(candidate, tree)):
            return [isinstance(node, ast.AsyncFunctionDef), _plain(node.args), _plain(node.body)]
    return running


@lru_cache(maxsize=16)
def _parsed(source: str) -> tuple[ast.AST, list[CodeType]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
            module = compile(tree, "", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except (SyntaxError, ValueError):
        return ast.Module([], []), []
    return tree, list(nested_code(module))


def _behaviour(code: CodeType) -> list[Any]:
    steps = [step for step in dis.get_instructions(code) if step.opname not in _SCAFFOLDING]
    offsets = [step.offset for step in steps]
    described: list[Any] = [code.co_varnames]
    for step in steps:
        argument = step.argval
        if step.opcode in dis.hasjrel:
            argument = sum(offset < argument for offset in offsets)
        elif isinstance(argument, CodeType):
            argument = _behaviour(argument)
        else:
            argument = sorted(map(repr, argument)) if isinstance(argument, frozenset) else ascii(argument)
        described.append([step.opname.replace("METHOD", "ATTR"), argument])
    return described


def _node_of(code: CodeType, tree: ast.AST) -> _Function | None:
    nodes = [
        node
        for node in ast.walk(tree)
        if isinstance(node, _Function)
        and getattr(node, "name", "<lambda>") == code.co_name
        and min(part.lineno for part in [node, *getattr(node, "decorator_list", ())]) == code.co_firstlineno
    ]
    if len(nodes) > 1:  # lambdas on one line: the innermost whose body holds all of the code
        starts = [(line, column) for line, _, column, end in code.co_positions() if line and column and end]
        nodes = [node for node in nodes if isinstance(node, ast.Lambda) and _holds(node.body, starts)]
    return nodes[-1] if nodes else None


def _holds(node: ast.expr, starts: list[tuple[int, int]]) -> bool:
    first, last = (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)
    return any(first <= start < last for start in starts)


def _plain(node: Any) -> Any:
    """Unlike `ast.dump`, the same under every version of Python, and without docstrings and annotations."""
    if isinstance(node, list):
        return [_plain(item) for item in node if not _is_filler(item)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        return ["f", *(_plain(part) for part in node.values if getattr(part, "value", None) != "")]
    if not isinstance(node, ast.AST):
        return node
    fields = {name: _plain(value) for name, value in ast.iter_fields(node) if name not in _NO_BEHAVIOUR}
    return [type(node).__name__, {name: value for name, value in fields.items() if value not in (None, [])}]


def _is_filler(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
