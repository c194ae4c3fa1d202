"""Where a project keeps things."""

import os
import sys
from pathlib import Path

CONFIG_FILE = "evalnb.yaml"


def project_root(start: Path | None = None) -> Path:
    """The nearest folder with `evalnb.yaml`, else the working directory."""
    here = (start or Path.cwd()).resolve()
    return next((folder for folder in (here, *here.parents) if is_project(folder)), here)


def is_project(folder: Path) -> bool:
    """Whether a folder has `evalnb.yaml`."""
    return (folder / CONFIG_FILE).is_file()


def experiments_folder() -> Path:
    """Where runs and baselines are stored; `EVALNB_EXPERIMENTS` names another place."""
    return project_root() / os.environ.get("EVALNB_EXPERIMENTS", "experiments")


def cache_folder() -> Path:
    """Disposable files. Make it with `ignored_folder` before writing."""
    return project_root() / ".evalnb"


def ignored_folder(folder: Path) -> Path:
    """Make a folder that git ignores, whatever the project's own ignore rules are."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".gitignore").write_bytes(b"*\n")
    return folder


def resolve(path: str | os.PathLike[str]) -> Path:
    """A path to read: from the working directory if it is there, else from the project root."""
    given = Path(path).expanduser()
    return given.resolve() if os.path.exists(given) else project_root() / given  # noqa: PTH110 (never raises)


def shown(path: Path) -> str:
    """A path for a message: relative to the project root where it lies inside."""
    root, full = project_root(), path.resolve()
    return full.relative_to(root).as_posix() if full.is_relative_to(root) else str(full)


def portable(path: Path) -> str:
    """A path for a stored record, which must not say where on a machine the project lies."""
    root, full = project_root(), path.resolve()
    return full.relative_to(root).as_posix() if full.is_relative_to(root) else full.name


def make_importable() -> Path:
    """Let imports resolve from the project root, and return it."""
    root = project_root()
    if str(root) not in sys.path:
        sys.path.insert(0, str(root))
    return root
