"""What `evalnb run` tells the kernel that it starts, and what it hears back."""

import os
from pathlib import Path
from typing import Any

import msgspec

VARIABLE = "EVALNB_LAUNCH"


class Event(msgspec.Struct, frozen=True, omit_defaults=True):
    """A run that the notebook started or resumed or, with `verdict`, one that it gated."""

    folder: str
    verdict: str | None = None


class Launch(msgspec.Struct, frozen=True, omit_defaults=True):
    """Options of the command that apply to each `evaluate` in its notebook."""

    log: str | None = None
    """A file that gets a line for each `Event`."""
    fresh: bool = False
    resume: str | None = None
    cache: bool = True
    trials: int | None = None
    """In place of the call's own, as for a new baseline."""
    share: int = 1
    """How many kernels run at once against the same providers, and so split their rate limits."""
    max_cost: float | None = None
    """This kernel's part of a spending cap, in US dollars."""
    parameters: dict[str, Any] = {}
    """The notebook's parameters, recorded under those that the notebook passes to `evaluate`."""
    labels: dict[str, str] = {}
    """Recorded on each run: the notebook, the pipeline, the sweep, ..."""

    def environment(self) -> dict[str, str]:
        """The variables that carry this to a kernel."""
        return {VARIABLE: msgspec.json.encode(self).decode()}

    def announce(self, event: Event) -> None:
        """Tell the command what happened."""
        if self.log:
            with Path(self.log).open("ab") as log:
                log.write(msgspec.json.encode(event) + b"\n")

    def events(self) -> list[Event]:
        """What has been announced so far."""
        if not self.log or not Path(self.log).exists():
            return []
        return msgspec.json.Decoder(Event).decode_lines(Path(self.log).read_bytes())


def current_launch() -> Launch:
    """The options that this process was started with; the defaults outside `evalnb run`."""
    return msgspec.json.decode(os.environ.get(VARIABLE, "{}"), type=Launch)
