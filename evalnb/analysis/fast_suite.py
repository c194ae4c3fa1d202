"""Choosing the few cases that stand in for a dataset on every pull request."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from evalnb.analysis.case_records import Array, CaseRecords

_FLOOR = 0.1
"""What a case is worth before it has shown anything, so that cost decides among such cases."""


def merits(records: CaseRecords, caught: Array) -> Array:
    """What each case is worth for its cost. Caught regressions and moving with the whole count alike."""
    shown = [np.maximum(each, 0) / (each.max(initial=0) or 1) for each in (caught, records.sensitivity())]
    runs = np.maximum(records.scored.sum(axis=0), 1)
    # Trials that disagree cost the gate fresh ones, and a case that always fails cannot get worse.
    steadiness = 1 - records.split.sum(axis=0) / runs / 2
    hopeless = records.failed.any(axis=0) & ~records.passed.any(axis=0)
    worth = (np.where(hopeless, _FLOOR / 4, _FLOOR) + shown[0] + shown[1]) * steadiness
    return np.asarray(worth / np.sqrt(np.clip(records.relative_costs(), 0.1, None)))


def choose(
    categories: Sequence[str | None], merit: Sequence[float], repeats: Mapping[int, int], size: int
) -> list[int]:
    """The positions of `size` cases, or of one a category where there are more categories than that.

    Every category gets a seat, and the rest go by the categories' sizes. Within a category the best come first, and
    of cases that nearly repeat each other all but the best come last.
    """
    family: dict[int, int] = {}
    for later, earlier in sorted(repeats.items()):
        family[later] = family.get(earlier, earlier)
    seen, ranked = set(), []
    for position in sorted(range(len(merit)), key=lambda position: -merit[position]):
        ranked.append((family.get(position, position) in seen, position))
        seen.add(family.get(position, position))
    members = defaultdict(list)
    for is_repeat, position in sorted(ranked, key=lambda each: each[0]):
        members[categories[position]].append((is_repeat, position))
    claims = [
        (seat > 0, is_repeat, (seat + 0.5) / len(queue), -merit[position], position)
        for queue in members.values()
        for seat, (is_repeat, position) in enumerate(queue[:size])
    ]
    return sorted(claim[-1] for claim in sorted(claims)[: max(size, len(members))])
