"""Whether the system at hand is the one that a run was made with."""

import os
from collections.abc import Iterable

import msgspec

from evalnb.models.system import System as BuiltIn
from evalnb.project.writing import write_json
from evalnb.runs import files
from evalnb.runs.record import STATE
from evalnb.runs.run import Run
from evalnb.runs.state import State, changed_names, state_of, unchanged
from evalnb.runs.system import System

_SHOWN = 3


class Identity:
    """A system with its state and files, as they are when this is made."""

    def __init__(self, system: System, paths: Iterable[str | os.PathLike[str]]) -> None:
        self.system = system
        self._paths = list(paths)
        self._state = state_of(system)
        self._named = files.named_files(self._paths)
        self.files = self._named | files.source_files()
        self.stale = [path for path, digest in self.files.items() if digest == files.STALE]
        runs_own_code = not isinstance(system, BuiltIn) or getattr(system, "tools", None)
        self.watch = files.FileWatch(self.files) if runs_own_code else None
        self._settled = False

    def save(self, run: Run) -> None:
        """Store the state with a new run."""
        write_json(run.folder / STATE, self._state)

    def settle(self, run: Run) -> None:
        """After a pass, stop minding the values that the system changed by itself."""
        stored = stored_state(run)
        steady = unchanged(stored, state_of(self.system))
        if steady != stored:
            write_json(run.folder / STATE, steady)
        self._settled = True

    def changes_since(self, run: Run) -> list[str]:
        """What differs from when the run was made, in words; nothing when it is the same system."""
        if self._settled:
            self._state, self._named = state_of(self.system), files.named_files(self._paths)
        stored, recorded = stored_state(run), run.files
        if self._settled:  # in one process, an edit does not reach code that is already imported
            recorded = {path: digest for path, digest in recorded.items() if not path.endswith(".py")}
            self._named = {path: digest for path, digest in self._named.items() if not path.endswith(".py")}
        changes = {
            "the system's code or settings": changed_names(stored, self._state) if stored else ["system"],
            "files": files.changed_files(recorded, self._named) + ([] if self._settled else self.stale),
        }
        return [f"{kind}: {', '.join(names[:_SHOWN])}" for kind, names in changes.items() if names]


def stored_state(run: Run) -> State:
    """What a run noted of where its answers came from; empty if nothing."""
    try:
        return msgspec.json.decode((run.folder / STATE).read_bytes(), type=State)
    except (OSError, msgspec.DecodeError):
        return {}
