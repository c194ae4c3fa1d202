"""The manual's examples run, and what it names exists."""

import os
import re
import shlex
import subprocess
import sys

import pytest
from support.runs import REPOSITORY, command
from support.server import ScriptedServer

import evalnb
from evalnb.cli.main import COMMANDS, _parse

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def blocks(page, *languages):
    return re.findall(rf"^```(?:{'|'.join(languages)})\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def pages(wanted=lambda page: True):
    return pytest.mark.parametrize("page", list(filter(wanted, PAGES)), ids=lambda page: page.name)


def evalnb_lines(page):
    lines = "".join(blocks(page, "sh", "bash")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("evalnb ")]


@pages(lambda page: blocks(page, "python"))
def test_the_python_examples_run_in_a_new_project(page, project):
    assert command("init").returncode == 0
    (project / "page.py").write_text("\n".join(blocks(page, "python")), "utf-8")
    with ScriptedServer() as server:
        environment = os.environ | {
            "OPENAI_BASE_URL": server.url,
            "OPENAI_API_KEY": "sk-manual-1234",
            "PYTHONUTF8": "1",
        }
        ran = subprocess.run([sys.executable, "page.py"], env=environment, capture_output=True, encoding="utf-8")
    assert ran.returncode == 0, ran.stderr


@pages(evalnb_lines)
def test_the_commands_are_ones_that_evalnb_takes(page):
    for words in evalnb_lines(page):
        end = next((n for n, word in enumerate(words) if word in ("|", ">", "&&", "||")), None)
        assert _parse(words[:end]).execute, words


@pages()
def test_links_lead_to_a_file_and_a_heading(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_the_reference_has_every_public_name_and_command():
    reference = (REPOSITORY / "docs" / "reference.md").read_text("utf-8")
    assert [name for name in dir(evalnb) if f"`{name}" not in reference] == []
    assert [name for name in COMMANDS if f"| `{name}" not in reference] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
