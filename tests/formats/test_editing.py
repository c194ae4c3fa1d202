import pytest

from evalnb import Case, EvalnbError, add_case, load_cases

NEW = Case("007", "七天内: 可以退款吗？\nno", "1.10")
YAML = """\
# Ours.
version: 9  # raise me
cases:
    - id: a  # the first
      question: |
        A?

# For pull requests.
suites: {fast: [a]}
"""


def test_a_yaml_file_keeps_its_comments_names_and_line_ends(file):
    path = file("cases.yaml", YAML.replace("\n", "\r\n"))
    add_case(path, Case("b", "B?"))
    expected = YAML.replace("A?\n", "A?\n    - id: b\n      question: B?\n").replace("9 ", "10 ")
    assert path.read_bytes() == expected.replace("\n", "\r\n").encode()


@pytest.mark.parametrize(
    ("name", "content", "encoding", "version"),
    [
        ("cases.yaml", "- {id: a, input: A?}", "utf-8", None),
        ("cases.yaml", "version: '1'\ncases:\n- {id: a, input: A?}\n", "utf-8-sig", "2"),
        ("cases.yaml", "cases: []  # none yet\nversion: 1.2\n", "utf-8", "1.2"),
        ("cases.yaml", "cases:\nversion: 1\n", "utf-8", "2"),
        ("cases.yaml", "# None yet.", "utf-8", None),
        ("cases.json", {"cases": [{"id": "a", "input": "A?"}], "version": 1}, "utf-8", "2"),
        ("cases.json", "[]", "utf-8", None),
        ("cases.jsonl", '{"version": 1}\n{"id": "a", "query": "A?"}', "utf-8", "2"),
        ("cases.jsonl", '{"id": "a", "query": "A?"}\n', "utf-8", None),
        ("cases.csv", "题号,问题,参考答案\r\na,今天营业吗？,营业\r\n", "gbk", None),
        ("cases.csv", "Title\nid;note;input;reference\na;x;A?;a", "ascii", None),
        ("cases.csv", "id,input,reference\n", "utf-8", None),
    ],
)
def test_an_added_case_reads_back_from_each_layout(file, name, content, encoding, version):
    path = file(name, content, encoding)
    assert add_case(path, NEW) == NEW
    cases = load_cases(path)
    assert (cases[-1], cases.version) == (NEW, version)


@pytest.mark.parametrize("name", ["new.yaml", "new.json", "new.jsonl"])
def test_a_missing_file_is_made(name):
    rich = Case("b", "B?", history=[{"role": "user", "content": "Hi"}], expected_tools=[], metadata={"run": "x"})
    add_case(f"datasets/{name}", NEW), add_case(f"datasets/{name}", rich)
    assert list(load_cases(f"datasets/{name}")) == [NEW, rich]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cases.yaml", "- {id: 007, input: A?}", "already has the id"),
        ("cases.yaml", "retired: {007: Gone.}\ncases:\n- {id: a, input: A?}", "already has the id"),
        ("cases.yaml", "prompts: [x]\ntests:\n- vars: {q: A?}\n", "by hand"),
        ("cases.json", {"eval_cases": [{"prompt": {"parts": [{"text": "A?"}]}}]}, "by hand"),
        ("cases.json", [{"query": "A?", "expected_tool_use": []}], "by hand"),
        ("cases.csv", "id,input\na,A?\n", "no column for: reference"),
        ("cases.xlsx", "", "by hand"),
    ],
)
def test_a_file_that_cannot_take_the_case_is_left_as_it_is(file, name, content, message):
    path = file(name, content)
    before = path.read_bytes()
    with pytest.raises(EvalnbError, match=message):
        add_case(path, NEW)
    assert path.read_bytes() == before


def test_text_added_to_a_csv_is_no_formula(file):
    path = file("cases.csv", "id,input\na,A?\n")
    assert add_case(path, Case("b", "=1+1")).input == "=1+1"
    assert path.read_text().endswith("b, =1+1\n")


def test_a_key_in_the_case_does_not_reach_the_file(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "sk-not-a-real-key")
    add_case("cases.yaml", Case("a", "Is sk-not-a-real-key mine?"))
    assert load_cases("cases.yaml")[0].input == "Is [secret] mine?"
