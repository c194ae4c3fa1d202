"""A scenario's cases as a system and metrics that `evaluate` can run."""

from collections.abc import Callable, Generator
from typing import Any

import evalnb


class System:
    """Answers a case with one trial's scores, and counts its calls."""

    def __init__(self, trials: list[Callable[[], list[float]]]) -> None:
        # Like a model behind an API, a generator shows nothing of its workings for a run to fingerprint.
        def serve() -> Generator[str, int, None]:
            number = yield ""
            while True:
                number = yield " ".join(map(str, trials[number]()))

        self.model, self.calls = serve(), 0
        next(self.model)

    async def __call__(self, case: evalnb.Case) -> str:
        self.calls += 1
        return self.model.send(int(case.id))


def metric_at(position: int, scale: tuple[float, float]) -> Any:
    async def read(case: evalnb.Case, trace: evalnb.Trace) -> float:
        return float(trace.output.split()[position])

    return evalnb.metric(name=f"m{position}", scale=scale)(read)
