"""Zipped files: workbooks, and Inspect's logs."""

import re
import sys
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from evalnb.formats.parsing import parse_json
from evalnb.formats.table import Row, expecting
from evalnb.formats.workbooks import read_workbook
from evalnb.records import EvalnbError

# Inspect packs with Zstandard.
if sys.version_info >= (3, 14):
    from zipfile import BadZipFile, ZipFile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError
    from backports.zstd.zipfile import BadZipFile, ZipFile

MAX_UNPACKED = 500_000_000
MAX_RATIO = 200
_SMALL = 20_000_000


def read_archive(path: Path, where: str, named: Collection[str], sheet: str | None) -> Any:
    """A workbook's table, or an Inspect log as its JSON form has it."""
    try:
        with ZipFile(path) as archive:
            _refuse_bomb(archive, where)
            names = dict.fromkeys(archive.namelist())  # a sample that was run again is there twice
            if samples := [name for name in names if re.fullmatch(r"samples/.+\.json", name)]:
                with expecting(where):
                    return _log(archive, samples, where)
    except RuntimeError:
        raise EvalnbError(f"{where} has a password, or is packed in an unknown way. Unpack it first.") from None
    except (BadZipFile, ZstdError, zlib.error, EOFError) as error:
        raise EvalnbError(f"{where} is damaged ({error}). Save or copy it again.") from None
    return read_workbook(path, where, named, sheet)


def _refuse_bomb(archive: ZipFile, where: str) -> None:
    """Judge an archive by the sizes that it declares, past which Python does not unpack."""
    unpacked = sum(member.file_size for member in archive.infolist())
    packed = sum(member.compress_size for member in archive.infolist())
    if unpacked > MAX_UNPACKED or unpacked > max(_SMALL, packed * MAX_RATIO):
        raise EvalnbError(
            f"{where} unpacks to {unpacked:,} bytes. The limit is {MAX_UNPACKED:,}, and {MAX_RATIO} times the "
            "file's own size. Save the data as CSV or JSON Lines."
        )


def _log(archive: ZipFile, names: list[str], where: str) -> Row:
    def member(name: str) -> Any:
        with archive.open(name) as file:
            return parse_json(file.read(archive.getinfo(name).file_size).decode(), f"{where}, {name}")

    status = member("header.json").get("status") if "header.json" in archive.namelist() else None
    samples = [member(name) | {"events": None} for name in names]
    samples.sort(key=lambda sample: str(sample["id"]).zfill(20))  # they are packed as they finish
    return {"eval": {}, "status": status, "samples": samples}
