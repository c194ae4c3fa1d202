import json

import openpyxl
import pytest


@pytest.fixture(autouse=True)
def _notices_are_recorded(recwarn):
    """Tests read notices from the result; one of them checks that they are also warned of."""


@pytest.fixture
def file(project):
    """Write text, bytes or, as JSON, any other data, and return the path."""

    def write(name, content, encoding="utf-8"):
        if name.endswith(".jsonl") and isinstance(content, list):
            content = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in content)
        elif not isinstance(content, str | bytes):
            content = json.dumps(content, ensure_ascii=False, indent=2)
        path = project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture
def workbook(project):
    """Write sheets of rows. `edit` may change the first sheet before it is saved."""

    def write(edit=None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        if edit:
            edit(book.worksheets[0])
        book.save(project / "book.xlsx")
        return project / "book.xlsx"

    return write
