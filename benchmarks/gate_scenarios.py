"""Noisy systems with a known truth, for measuring how often the gate blocks.

A scenario draws a suite from a random generator. A suite maps each condition (`unchanged`, or a regression) to a
list with a function for each case, which returns one trial's scores, one for each metric.
"""

import csv
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from statistics import fmean

Trial = Callable[[], list[float]]
Suite = dict[str, list[Trial]]
Noise = Callable[[Random], Callable[[float], float]]
"""Makes one case's noise: a function from its true quality to one trial's."""


@dataclass(frozen=True)
class Scenario:
    draw: Callable[[Random], Suite]
    scale: tuple[float, float]
    limits: dict[str, float]
    metrics: int = 1
    listed: tuple[dict[str, object], ...] = ()
    """Rules that differ by metric, in place of `limits`."""

    @property
    def rules(self) -> list[dict[str, object]]:
        return list(self.listed) or [{"metric": f"m{number}", **self.limits} for number in range(self.metrics)]


def normal(sd: float) -> Noise:
    return lambda random: lambda quality: random.gauss(quality, sd)


def uneven(random: Random) -> Callable[[float], float]:
    """Most cases are nearly steady, and a fifth are wild."""
    return normal(1.3 if random.random() < 0.2 else 0.2)(random)


def lapses(random: Random) -> Callable[[float], float]:
    """One answer in twenty is worthless."""
    return lambda quality: 1 if random.random() < 0.05 else random.gauss(quality, 0.4)


def heavy_tails(random: Random) -> Callable[[float], float]:
    """Student's t with three degrees of freedom."""
    return lambda quality: quality + 0.4 * random.gauss() / (random.gammavariate(1.5, 2) / 3) ** 0.5


def graded(count: int, noise: Noise, metrics: int = 1) -> Scenario:
    """Scenario A: true qualities from 2.5 to 5.2, graded 1 to 5. Regressions touch the first metric."""

    def draw(random: Random) -> Suite:
        noises = [noise(random) for _ in range(count)]
        truths = [[random.uniform(2.5, 5.2) for _ in range(metrics)] for _ in range(count)]

        def cases(rows: list[list[float]]) -> list[Trial]:
            return [partial(grades, each, row) for each, row in zip(noises, rows, strict=True)]

        return {
            "baseline": cases(truths),
            "unchanged": cases(truths),
            "all lose 0.6": cases([[first - 0.6, *rest] for first, *rest in truths]),
            "baseline of one from 5 to 2": cases([[5, *truths[0][1:]], *truths[1:]]),
            "one from 5 to 2": cases([[2, *truths[0][1:]], *truths[1:]]),
        }

    def grades(noisy: Callable[[float], float], qualities: list[float]) -> list[float]:
        return [min(5, max(1, round(noisy(quality)))) for quality in qualities]

    return Scenario(draw, (1, 5), {"max_delta": -0.30, "max_case_delta": -1.0}, metrics)


def pass_fail(rates: list[float], loss: float, limits: dict[str, float]) -> Scenario:
    """Each case passes at its own rate. The regression scales the rates so that their mean falls by `loss`."""

    def draw(random: Random) -> Suite:
        def cases(factor: float) -> list[Trial]:
            return [lambda rate=rate: [float(random.random() < rate * factor)] for rate in rates]

        return {"baseline": cases(1), "unchanged": cases(1), f"mean loses {loss}": cases(1 - loss / fmean(rates))}

    return Scenario(draw, (0, 1), limits)


def continuous(count: int) -> Scenario:
    """Shares of supported claims: skewed, near the top of 0 to 1, with a floor as well as a limit on change."""

    def draw(random: Random) -> Suite:
        truths = [random.uniform(0.7, 0.98) for _ in range(count)]

        def cases(loss: float) -> list[Trial]:
            return [lambda p=truth - loss: [random.betavariate(8 * p, 8 * (1 - p))] for truth in truths]

        return {"baseline": cases(0), "unchanged": cases(0), "all lose 0.1": cases(0.1)}

    return Scenario(draw, (0, 1), {"threshold": 0.7, "max_delta": -0.05})


def shipped(count: int) -> Scenario:
    """The default rules on five pass/fail metrics that pass 95% of trials. The first, faithfulness, regresses."""

    def draw(random: Random) -> Suite:
        def cases(first: float) -> list[Trial]:
            return [lambda: [float(random.random() < rate) for rate in (first, 0.95, 0.95, 0.95, 0.95)]] * count

        return {"baseline": cases(0.95), "unchanged": cases(0.95), "to 0.80": cases(0.8), "to 0.70": cases(0.7)}

    floors = [(0, 0.7, "block"), (1, 0.65, "block"), (2, 0.6, "block"), (3, 0.7, "warn"), (4, 0.6, "warn")]
    rules = [{"metric": f"m{number}", "threshold": floor, "mode": mode} for number, floor, mode in floors]
    modes = {0: "block", 1: "warn", 2: "block", 4: "block"}
    rules += [{"metric": f"m{number}", "max_delta": -0.05, "mode": mode} for number, mode in modes.items()]
    return Scenario(draw, (0, 1), {}, metrics=5, listed=tuple(rules))


def deterministic() -> Scenario:
    """No noise at all, and a drop barely past the limit."""

    def draw(random: Random) -> Suite:
        truths = [random.uniform(0.2, 1) for _ in range(4)]

        def cases(loss: float) -> list[Trial]:
            return [lambda score=truth - loss: [score] for truth in truths]

        return {"baseline": cases(0), "unchanged": cases(0), "all lose 0.051": cases(0.051)}

    return Scenario(draw, (0, 1), {"max_delta": -0.05})


def tau_bench_rates(scores: Path) -> list[float]:
    passes = defaultdict(list)
    with (scores / "taubench_airline_scores.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            passes[row["case_id"]].append(float(row["score"]))
    return [fmean(each) for each in passes.values()]


def scenarios(scores: Path) -> dict[str, Scenario]:
    """Those that have targets, then other shapes of noise."""
    mean_only, any_case = {"max_delta": -0.05}, {"max_delta": -0.05, "max_case_delta": -0.25}
    return {
        **{f"A sd {sd}, {n} cases": graded(n, normal(sd)) for n in (10, 20) for sd in (0.5, 0.8)},
        "B tau-bench, 50 cases": pass_fail(tau_bench_rates(scores), 0.15, mean_only),
        **{f"A sd {sd}, 100 cases": graded(100, normal(sd)) for sd in (0.5, 0.8)},
        "uneven noise, 20 cases": graded(20, uneven),
        "5% lapses, 20 cases": graded(20, lapses),
        "heavy tails, 20 cases": graded(20, heavy_tails),
        "pass 90%, 10 cases": pass_fail([0.9] * 10, 0.3, mean_only),
        "a fifth are coin flips, 30 cases": pass_fail([0.4] * 6 + [1.0] * 24, 0.2, any_case),
        "coin flips, a limit on cases only": pass_fail([0.5] * 10 + [1.0] * 10, 0.75, {"max_case_delta": -0.5}),
        "deterministic, 4 cases": deterministic(),
        "continuous 0-1, 20 cases": continuous(20),
        "on its floor, 20 cases": pass_fail([0.7] * 20, 0.15, {"threshold": 0.7}),
        **{f"default rules, pass 95%, {n} cases": shipped(n) for n in (10, 16)},
        "twenty metrics, 10 cases": graded(10, normal(0.8), metrics=20),
    }
