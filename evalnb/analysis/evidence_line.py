"""Why one case stands where it does, in a line."""

from collections.abc import Mapping, Sequence

from evalnb.analysis.diagnosis_signs import Sign, signs
from evalnb.analysis.diagnosis_wording import WORDING, filled
from evalnb.analysis.evidence_listing import Listing
from evalnb.analysis.evidence_reader import Material
from evalnb.records.wording import Text

_MOST_SIGNS = 3
_SIDE_EFFECTS = ("shorter", "longer", "aside")
"""Most other changes bring one of these along, so they are named only where alone."""


def evidence_line(listing: Listing, case_id: str, materials: Sequence[Material], *, answers: bool = True) -> Text:
    """What changed in the traces, then the judge's reason. `answers=False` leaves out what a model wrote."""
    if (column := listing.gravest(case_id)) is None:
        return Text("", "")
    material = materials[listing.runs.index(column.run)]
    labels: list[Text] = []
    if listing.comparison and column.standing(case_id)[0] in ("worse", "unscored"):
        labels = _labels(listing.findings_of(column.run).get(case_id, []), signs(materials[0], material))
    reason = material.reason(column.info.name, column.typical_trial(case_id)) if answers else ""
    return Text(
        " · ".join(filter(None, [*(label.en for label in labels), reason])),
        " · ".join(filter(None, [*(label.zh for label in labels), reason])),
    )


def _labels(findings: list[Text], weights: Mapping[Sign, float]) -> list[Text]:
    seen = [sign for sign, weight in weights.items() if weight >= 0.5]
    telling = [*findings, *(_label(sign) for sign in seen if sign.kind not in _SIDE_EFFECTS)]
    return list(dict.fromkeys(telling or map(_label, seen)))[:_MOST_SIGNS]


def _label(sign: Sign) -> Text:
    error = Text(f" with {sign.subject}", f"（{sign.subject}）") if sign.subject else ""
    return filled(WORDING[sign.kind][0], tool=sign.subject, error=error)
