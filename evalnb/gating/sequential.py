"""The group-sequential design behind confirmation: when to look, what each look may risk, and when to stop.

docs/gate.md gives the reasoning.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import msgspec

from evalnb.analysis.distributions import normal_quantile
from evalnb.gating.noise import Noise

FALSE_BLOCKS = 0.01
"""The chance that a gate blocks an unchanged system, over all its rules, cases and looks."""
MEANS_SHARE = 0.7
"""The most of that which the rules on means may use. On few cases they are the ones short of power."""
EARLY_SHARE = 0.1
"""The part of a rule's chance that the looks before the last may use."""
MISSES = 0.01
"""The chance of letting a mean's drop of twice the limit go at the first look, and again over all later ones."""
CASE_MISSES = 0.025
"""The same for one case, at each look. Doubt about cases is dearer, since every case brings its own."""
FUTILE = 0.05
"""A round is drawn only if a block is at least this likely, for each trial a case that the round costs."""
AMPLE_BASELINE = 5
"""Trials a case, below which a baseline may be called too thin."""

State = Literal["held", "clear", "noise", "thin", "errors", "open", "stopped"]
"""The limit is held, or crossed and `clear` of noise, or crossed within `noise`. Or it is unsettled: for a `thin`
baseline, for `errors` in the fresh trials, `open` to more trials, or `stopped` before it had them."""


class Finding(msgspec.Struct, frozen=True):
    """What the trials say of one limit."""

    state: State
    visible_drop: float | None = None
    """The drop that would have been blocked about nine times in ten."""
    risk: float = 0.0
    """The part of its chance that the rule uses: little where its limit lies far outside the noise."""


@dataclass(frozen=True)
class Plan:
    """What one rule may spend."""

    chance: float
    """Its share of `FALSE_BLOCKS`."""
    max_trials: int | None
    """None where no more can be drawn: the stored trials are the last look, and a single one is taken literally."""
    blocks: bool = True
    """A rule that only warns draws just for a limit that is crossed, and just while that may well be luck."""

    @cached_property
    def looks(self) -> list[int]:
        """The trials a case at each look after the first. Each has about √2 times the last: 2, 3, 4, 6, 8, 11, 15."""
        looks = [1]
        while not self.is_last(looks[-1]):
            looks.append(min(max(looks[-1] + 1, round(looks[-1] * math.sqrt(2))), self.max_trials or 1))
        return looks[1:]

    def next_look(self, trials: int) -> int:
        """How many trials to draw up to."""
        return next((look for look in self.looks if look > trials), trials)

    def is_last(self, trials: int) -> bool:
        """Whether the budget ends here."""
        return self.max_trials is None or trials >= self.max_trials

    @property
    def last_chance(self) -> float:
        """The chance of a false block at the last look."""
        return self.chance * (1 - EARLY_SHARE)

    @property
    def early_chance(self) -> float:
        """And at each look before it."""
        return self.chance * EARLY_SHARE / max(len(self.looks) - 1, 1)

    def has_warned_enough(self, excess: float, noise: Noise, weight: float = 1.0) -> bool:
        """Whether a rule that only warns is so far past its limit that more trials would hardly bring it back."""
        return not self.blocks and excess > noise.reach(FUTILE, weight)

    def harmless(self, outlook: "Outlook", trials: int, *, of_case: bool = False) -> float:
        """The drop up to which drawing may stop: twice the limit is excluded, or a block is no longer plausible."""
        miss = CASE_MISSES if of_case else MISSES if trials == 1 else MISSES / max(len(self.looks), 1)
        price = max(self.next_look(trials) - trials, 2 if of_case else 1)  # a doubtful case brings its counterweight
        still_to_move = math.sqrt(max(outlook.variance - outlook.last_variance, 0.0))
        return max(
            2 * outlook.limit + normal_quantile(miss) * math.sqrt(outlook.variance),
            outlook.bar + normal_quantile(min(FUTILE * price, 0.5)) * still_to_move,
        )

    def visible_drop(self, first: "Outlook", *, of_case: bool = False) -> float:
        """Large enough, nine times in ten, both to be drawn for after the first pass and to block at the last look."""
        usually = normal_quantile(0.9)
        drawn_for = min(first.limit, self.harmless(first, 1, of_case=of_case)) + usually * math.sqrt(first.variance)
        return max(drawn_for, first.bar + usually * math.sqrt(first.last_variance))


class Outlook(msgspec.Struct, frozen=True):
    """How sharply a drop is known now, and would be at the last look."""

    limit: float
    bar: float
    """The drop that would block at the last look."""
    variance: float
    last_variance: float
