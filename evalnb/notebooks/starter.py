"""The files of a new project. They are this repository's own, which the wheel carries as `evalnb/starter`."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path

from evalnb.project.root import shown
from evalnb.project.writing import write_atomically
from evalnb.records import EvalnbError

WORKFLOWS = ".github/workflows/"

_PACKAGE = Path(__file__).parents[1]
_IN_WHEEL = "evalnb/starter"
_LEFTOVERS = ("__pycache__", ".ipynb_checkpoints", ".DS_Store", ".lock")


def starter_files() -> dict[str, bytes]:
    """The content of each file, by its path in a project. Workflows do not yet name where to install from."""
    files = {name: path for source, target in _sources() for name, path in _files_in(source, target)}
    return {
        name: path.read_bytes()
        for name, path in sorted(files.items())
        if not name.startswith(WORKFLOWS) or path.name.startswith("evalnb-")
    }


def lay_out(folder: Path, files: Mapping[str, bytes]) -> list[str]:
    """Write the files that are not there yet, and return their names."""
    if folder.exists() and not folder.is_dir():
        raise EvalnbError(f"{shown(folder)} is a file. Name a folder for the project.")
    new = [name for name in files if not ((folder / name).exists() or (folder / name).is_symlink())]
    for name in new:
        write_atomically(folder / name, [files[name]])
    return new


def _sources() -> list[tuple[Path, Path]]:
    packed = _PACKAGE.parent / _IN_WHEEL
    if packed.is_dir():
        return [(packed, Path())]
    settings = tomllib.loads((_PACKAGE.parent / "pyproject.toml").read_text(encoding="utf-8"))
    included = settings["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    return [(_PACKAGE.parent / source, Path(target).relative_to(_IN_WHEEL)) for source, target in included.items()]


def _files_in(source: Path, target: Path) -> Iterator[tuple[str, Path]]:
    for path in source.rglob("*") if source.is_dir() else [source]:
        name = target / path.relative_to(source)
        if path.is_file() and not set(name.parts).intersection(_LEFTOVERS):
            yield name.as_posix(), path
