import zipfile

import pytest

from evalnb import EvalnbError, import_run, load_cases
from evalnb.formats.sheets import MAX_COLUMNS
from evalnb.project.reading import MAX_BYTES, MAX_DEPTH


def test_a_file_past_the_size_limit_is_refused_unread(file):
    path = file("cases.jsonl", "")
    with path.open("wb") as sparse:
        sparse.truncate(MAX_BYTES + 1)
    with pytest.raises(EvalnbError, match=f"the limit is {MAX_BYTES:,}"):
        load_cases(path)


@pytest.mark.parametrize("name", ["cases.json", "cases.jsonl", "cases.yaml"])
def test_nesting_is_read_up_to_its_limit_and_refused_past_it(file, name):
    def nested(depth):
        return file(name, f'{{"input": "A?", "extra": {"[" * depth}{"]" * depth}}}')

    assert len(load_cases(nested(MAX_DEPTH - 1))) == 1
    for depth in (MAX_DEPTH, 100_000):
        with pytest.raises(EvalnbError, match=f"more than {MAX_DEPTH} levels"):
            load_cases(nested(depth))


def test_yaml_aliases_are_followed(file):
    cases = load_cases(file("cases.yaml", "- &base {id: a, input: A?, category: tax}\n- {<<: *base, id: b}\n"))
    assert (cases["b"].input, cases["b"].category) == ("A?", "tax")


def test_yaml_aliases_that_multiply_are_refused(file):
    levels = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 10)}]" for n in range(1, 30)]
    with pytest.raises(EvalnbError, match="aliases expand past the limit"):
        load_cases(file("cases.yaml", "\n".join(["k0: &k0 x", *levels])))
    with pytest.raises(EvalnbError, match="no finished anchor"):
        load_cases(file("cases.yaml", "&all [*all]"))


def test_a_workbook_that_unpacks_out_of_all_proportion_is_refused(workbook):
    path = workbook(Cases=[["input"], ["A?"]])
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 30_000_000)
    with pytest.raises(EvalnbError, match=r"unpacks to 30,0.* 200 times"):
        load_cases(path)


def test_a_stray_cell_in_a_workbooks_far_corner_is_refused(workbook):
    with pytest.raises(EvalnbError, match="row 50000 has 16384 cells"):
        load_cases(workbook(lambda sheet: sheet.cell(50_000, 16_384, "x"), Cases=[["id", "input"], ["a", "A?"]]))


def test_too_many_columns_are_refused(file):
    with pytest.raises(EvalnbError, match=f"the limit is {MAX_COLUMNS:,}"):
        load_cases(file("cases.csv", ",".join(["input", *(f"c{n}" for n in range(MAX_COLUMNS))]) + "\nA?\n"))


def test_a_table_whose_every_row_names_a_new_metric_is_refused():
    with pytest.raises(EvalnbError, match="300 metrics, and the limit is 200"):
        import_run([{"id": n, "metric": f"m{n}", "value": 1} for n in range(300)])


def test_a_data_file_never_runs_code(file, project):
    call = "__import__('pathlib').Path('ran').touch()"
    with pytest.raises(EvalnbError, match="is not plain data"):
        load_cases(file("cases.yaml", "- input: !!python/object/apply:os.mkdir [ran]"))
    assert load_cases(file("cases.csv", f"input,reference\nA?,[{call}]\n"))[0].reference == f"[{call}]"
    assert "python (1)" in load_cases(file("tests.csv", f"question,__expected\nA?,python:{call}\n")).notices[0]
    assert not (project / "ran").exists()
