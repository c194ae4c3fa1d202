"""Telling a change in the traces from the noise of a system that never answers twice alike.

Noise has no direction. It drops a tool in a case that gets worse, and picks it up in one that gets better or stays
level. So those cases, read backwards, show how much of a change chance alone accounts for.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from evalnb.analysis.diagnosis_signs import Sign, signs
from evalnb.analysis.diagnosis_wording import Kind
from evalnb.analysis.evidence_reader import Material

Pairs = Mapping[str, tuple[Material, Material]]

_SELF_EVIDENT = ("error", "regraded")
"""These account for a case's fall whether or not they came by chance."""
_MIRRORS: dict[Kind, Kind] = {"tool_dropped": "tool_added", "tool_added": "tool_dropped"}


class Evidence(NamedTuple):
    """The cases that were read, with the baseline's material and the candidate's."""

    pairs: Pairs
    worse: Sequence[str]
    better: Sequence[str]
    level: Sequence[str]
    mixed: frozenset[str]
    """The worse cases that gained as much on another metric, or more."""
    clear: bool
    """The scores alone show that the drop is no accident."""
    changed: bool
    """The runs record another prompt, model, parameter or file."""

    def outweighs_chance(self, cases: Iterable[str]) -> bool:
        """Whether these worse cases are too many to be all noise, which would have lifted about as many."""
        count = sum(case not in self.mixed for case in cases)
        return self.clear or count > len(self.better) or (self.changed and count >= 3)


def standing_out(evidence: Evidence) -> dict[Sign, list[str]]:
    """The signs that noise does not explain, each with the worse cases where at least half the trials have it."""
    forward = tally(evidence.pairs, evidence.worse)
    found = {sign: [case for case, share in cases.items() if share >= 0.5] for sign, cases in forward.items()}
    fallen = len(evidence.worse) - len(evidence.mixed)
    backwards = {case: (after, before) for case, (before, after) in evidence.pairs.items()}
    in_better, in_level = tally(backwards, evidence.better), tally(backwards, evidence.level)
    churn: dict[Kind, float] = defaultdict(float)
    for sign, weights in in_better.items():
        churn[_family(sign.kind)] += sum(weights.values())
    # An agent whose calls also differ in other ways where its score held takes a new path each time.
    mirrors = {Sign(_MIRRORS[sign.kind], sign.subject) for sign in forward if sign.kind in _MIRRORS}
    restless = {case for sign in in_level.keys() - mirrors if sign.kind.startswith("tool") for case in in_level[sign]}
    if not evidence.clear:
        churn["tool_dropped"] += len(restless) / max(1, len(evidence.level)) * fallen

    def stands_out(sign: Sign) -> bool:
        weights = [weight for case, weight in forward[sign].items() if case not in evidence.mixed]
        count, reverse = sum(weights), sum(in_better[sign].values())
        # Retrieval seldom varies by chance, so after a recorded change it takes less to be believed.
        if sign.kind in _SELF_EVIDENT or (sign.kind == "context_lost" and evidence.changed and count > reverse):
            return True
        usual = sum(in_level[sign].values()) / max(5, len(evidence.level)) * fallen
        if not count or (sign.kind != "context_lost" and count < 2 * usual):
            return False
        if count - reverse >= 3 * math.hypot(*weights, *in_better[sign].values()):
            return True
        factor = 2 if evidence.clear and count >= fallen / 10 else 5
        return evidence.outweighs_chance(found[sign]) and count >= factor * churn[_family(sign.kind)]

    return {sign: cases for sign, cases in found.items() if cases and stands_out(sign)}


def tally(pairs: Pairs, cases: Iterable[str]) -> dict[Sign, dict[str, float]]:
    """Each sign with its weight in each of these cases that has it."""
    found: dict[Sign, dict[str, float]] = defaultdict(dict)
    for case in cases:
        for sign, weight in signs(*pairs[case]).items():
            found[sign][case] = weight
    return found


def _family(kind: Kind) -> Kind:
    """Kinds that one source of noise produces together."""
    return "tool_dropped" if kind.startswith("tool") else "shorter" if kind in ("longer", "aside") else kind
