import ast
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.notebooks import write_notebook
from support.runs import command

from evalnb import EvalnbError
from evalnb.notebooks.parameters import assignments, read_notebook

KEY = "sk-test-4f9a1c7e2b8d4f9a1c7e2b8d"


def declaring(source):
    return read_notebook(write_notebook("n.ipynb", parameters=source))


@pytest.mark.parametrize(
    ("declaration", "text", "value"),
    [
        ('x = "a=b"', "c=d", "c=d"),
        ('x = "1.0"', "1.10", "1.10"),
        ('x = ""', "007", "007"),
        ('x = ""', "false", "false"),
        ('x = ""', "None", "None"),
        ("x = True", "false", False),
        ("x: bool = False", "TRUE", True),
        ("x: int | None = None", "5", 5),
        ("x: int | None = 3", "None", None),
        ("x: str | None = None", "1.10", "1.10"),
        ("x: 'str | None' = None", "12", "12"),
        ("x: Optional[float] = None", "1", 1.0),
        ("x: Literal['1', '2'] = '1'", "2", "2"),
        ("x = 0", "0.7", 0.7),
        ("x = -1", "-3", -3),
        ("x = (0, 0)", "(1, 2)", (1, 2)),
        ("x: list[str] | None = None", '["北京", "b"]', ["北京", "b"]),
        ("x = {}", '{"a": true}', {"a": True}),
        ("x = None", "(1, 2)", (1, 2)),
        ("x = None", "5", 5),
        ("x = None", "false", False),
        ("x = None", "1.10", "1.10"),
        ("x = None", "007", "007"),
        ("x = None", "it's {fine}", "it's {fine}"),
        ("w, x = 1, 'a'", "2", "2"),
        ('%load_ext autoreload\nx = """two\nlines"""', "3", "3"),
    ],
)
def test_a_typed_value_takes_the_declared_type(declaration, text, value):
    parsed = declaring(declaration).parse("x", text)
    assert (parsed, type(parsed)) == (value, type(value))


@pytest.mark.parametrize(
    ("declaration", "text", "wanted"),
    [
        ("x: int = 1", "1.5", "a whole number"),
        ("x = True", "flase", "true or false"),
        ("x = 0.5", "nan", "a number"),
        ("x = [1]", "1", "a list"),
    ],
)
def test_a_value_of_another_type_is_refused(declaration, text, wanted):
    with pytest.raises(EvalnbError, match=f"parameter x takes {wanted}"):
        declaring(declaration).parse("x", text)


def test_a_misspelt_parameter_gets_a_suggestion_before_any_cell_runs(project):
    write_notebook("n.ipynb", "open('ran', 'w')", parameters="top_k = 3")
    done = command("run", "n.ipynb", "-p", "top_kk", "5")
    assert done.returncode == 2
    assert done.stderr == "error: n.ipynb has no parameter 'top_kk'. Did you mean 'top_k'?\n"
    assert [path.name for path in project.iterdir()] == ["n.ipynb"]


def test_parameters_need_a_parameters_cell():
    with pytest.raises(EvalnbError, match="no parameters cell"):
        read_notebook(write_notebook("n.ipynb", "top_k = 3")).check({"top_k": 5})


def test_a_file_that_is_no_notebook_is_named():
    Path("script.py").write_text("print(1)", encoding="utf-8")
    with pytest.raises(EvalnbError, match=r"script\.py is not a Jupyter notebook"):
        read_notebook("script.py")


def test_a_number_from_a_project_file_is_not_passed_as_text():
    with pytest.raises(EvalnbError, match="Put it in quotes"):
        declaring("version = '1.0'").check({"version": 1.1})


def test_an_object_is_refused_rather_than_turned_into_text():
    with pytest.raises(EvalnbError, match="cannot be written into a cell"):
        declaring("x = None").check({"x": object()})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("api_key", "short"),
        ("token", "a1b2c3d4e5f6a7b8c9"),
        ("note", KEY),
        ("note", "uses from-the-environment-123"),
        ("note", "https://me:hunter2@example.com/v1"),
        ("note", {"headers": {"x-api-key": "short"}}),
    ],
)
def test_a_key_is_refused_and_not_repeated(name, value, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "from-the-environment-123")
    with pytest.raises(EvalnbError, match="environment variable") as refusal:
        declaring(f"{name} = None").check({name: value})
    assert str(value) not in str(refusal.value)


def test_a_name_like_a_secrets_is_fine_with_an_ordinary_value():
    notebook = declaring("max_tokens = 1\nsort_key = ''")
    assert [notebook.parse("max_tokens", "256"), notebook.parse("sort_key", "price")] == [256, "price"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.recursive(st.text() | st.integers() | st.none(), lambda inner: st.lists(inner) | st.tuples(inner, inner)))
def test_the_injected_cell_holds_the_very_value(value):
    assert ast.literal_eval(ast.parse(assignments({"x": value})).body[0].value) == value
