"""A calibration: agreement, the confusion matrix, the corrected mean, and the disagreements to read."""

from evalnb.analysis.calibration import Calibration
from evalnb.analysis.judge_check import Correction, Disagreement, JudgeCheck
from evalnb.analysis.phrases import listed
from evalnb.analysis.resampling import Interval
from evalnb.project.language import said, tr
from evalnb.views.numbers import NONE, number, short
from evalnb.views.outline import MOST_ROWS, Outline, Row, Section
from evalnb.views.summaries import is_lexical, metric_label, notes
from evalnb.views.tables import Cell, Table, one_line

_TRUSTED_KAPPA, _WEAK_KAPPA = 0.6, 0.4


def outline(calibration: Calibration) -> Outline:
    """A calibration's sections."""
    judge = calibration.judge
    title = tr("Calibration of {metric}", metric=metric_label(judge.info))
    if not judge.pairs:
        advice = tr("No labels yet. Give some with evalnb.label(run) in JupyterLab, or import a table of them.")
        return Outline(title, judge.run.name, [advice], calibration.notices)
    subtitle = notes(
        judge.run.name,
        tr("{n:,} answers labelled by {names}", n=len(judge.pairs), names=said(listed(calibration.labellers))),
        tr("a score better than {threshold} passes", threshold=short(judge.scale.score(judge.pass_above))),
    )
    sections = [_agreement(calibration), _confusion(calibration), *_corrected(calibration), *_disagreements(judge)]
    return Outline(title, subtitle, _lead(calibration), calibration.notices, sections)


def _lead(calibration: Calibration) -> list[str]:
    judge = calibration.judge
    accuracy, kappa = judge.statistics["accuracy"].value, judge.statistics.get("kappa")
    found = [tr("{judge} agrees with {share:.0%} of the labels.", judge=judge.name, share=accuracy)]
    if kappa and kappa.low >= _TRUSTED_KAPPA:
        found.append(tr("That is well beyond chance: its kappa is 0.6 or more."))
    elif kappa and kappa.high < _WEAK_KAPPA:
        found.append(tr("That is too weak to gate on: its kappa is under 0.4. Sharpen the rubric or change the judge."))
    elif kappa:
        found.append(tr("These labels do not show that its kappa reaches 0.6. Read the disagreements."))
    if (bias := judge.length_bias) and bias.excludes_zero:
        longer = bias.value > 0
        found.append(tr("It favours long answers.") if longer else tr("It favours short answers."))
    for other in calibration.judges[1:]:
        if (lead := calibration.lead(other)) and lead.excludes_zero:
            better, worse = (other, judge) if lead.value > 0 else (judge, other)
            found.append(tr("{better} agrees better than {worse}.", better=better.name, worse=worse.name))
        else:
            found.append(tr("These labels do not tell {one} from {other}.", one=judge.name, other=other.name))
    return found


def _estimate(found: Interval | None, *, signed: bool = False) -> Cell:
    if found is None:
        return Cell(NONE)
    low, high = (number(end, 2, signed=signed) for end in (found.low, found.high))
    return Cell(number(found.value, 3, signed=signed), tr("{low} to {high}", low=low, high=high))


def _agreement(calibration: Calibration) -> Section:
    judges = calibration.judges
    statistics = {
        "accuracy": Cell(tr("Accuracy"), tr("the same verdict, pass or fail")),
        "kappa": Cell(tr("Cohen's kappa"), tr("0 is chance, 1 is perfect")),
        "auroc": Cell("AUROC", tr("a good answer outscores a bad one; 0.5 is chance")),
        "rank_correlation": Cell(tr("Rank correlation"), tr("Spearman's, of scores and labels")),
    }
    rows: list[Row] = [
        [label, *(_estimate(each.statistics.get(name)) for each in judges)] for name, label in statistics.items()
    ]
    bias = Cell(tr("Bias to long answers"), tr("share of the scale, at like labels"))
    rows.append([bias, *(_estimate(each.length_bias, signed=True) for each in judges)])
    if others := judges[1:]:
        lead = Cell(tr("Lead in kappa"), tr("over the first judge"))
        rows.append([lead, "", *(_estimate(calibration.lead(each), signed=True) for each in others)])
    return Section(tr("Agreement"), tr("With 95% intervals."), _by_judge(judges, rows))


def _by_judge(judges: list[JudgeCheck], rows: list[Row]) -> Table:
    names = [notes(each.name, is_lexical(each.info) and tr("lexical")) for each in judges]
    return Table(["", *names], rows, range(1, len(judges) + 1))


def _confusion(calibration: Calibration) -> Section:
    def wrong(count: int, how: str) -> Cell:
        return Cell(f"{count:,}", how, "worse" if count else "")

    rows: list[Row] = []
    for judge in calibration.judges:
        found = judge.confusion
        rows += [
            [
                tr("{judge} passes", judge=judge.name),
                f"{found.both_pass:,}",
                wrong(found.too_lenient, tr("too lenient")),
            ],
            [tr("{judge} fails", judge=judge.name), wrong(found.too_strict, tr("too strict")), f"{found.both_fail:,}"],
        ]
    return Section(
        tr("Confusion matrix"), "", Table(["", tr("Labelled as passing"), tr("Labelled as failing")], rows, (1, 2))
    )


def _corrected(calibration: Calibration) -> list[Section]:
    fixes: dict[JudgeCheck, Correction] = {each: each.correction for each in calibration.judges if each.correction}
    if not fixes:
        return []
    rows: list[Row] = [
        [tr("The judge's mean"), *(number(fix.judge_mean, 3) for fix in fixes.values())],
        [tr("Corrected for its bias"), *(_estimate(fix.corrected) for fix in fixes.values())],
        [tr("From the labels alone"), *(_estimate(fix.labels_alone) for fix in fixes.values())],
    ]
    first = next(iter(fixes.values()))
    note = notes(
        tr(
            "The mean that labels would give to all {all:,} answers, from {n:,} drawn at random",
            all=first.answers,
            n=first.labels,
        ),
        first.skipped and tr("the intervals allow for any label on {n:,} undecided", n=first.skipped),
    )
    return [Section(tr("The corrected mean"), note, _by_judge(list(fixes), rows))]


def _disagreements(judge: JudgeCheck) -> list[Section]:
    def row(each: Disagreement) -> Row:
        expected = tr("Expected: {text}", text=one_line(each.reference, 160)) if each.reference else ""
        return [
            Cell(each.case_id, one_line(each.input, 160)),
            Cell(one_line(each.output, 300), expected),
            Cell(short(each.label), one_line(each.note, 160)),
            Cell(short(each.judge), one_line(each.reason, 300)),
        ]

    rows = list(map(row, judge.disagreements(MOST_ROWS)))
    table = Table([tr("Case"), tr("Answer"), tr("Label"), judge.name], rows).without_empty_columns()
    note = tr("The widest gap first. Sometimes it is the label that is wrong.")
    return [Section(tr("Disagreements"), note, table, len(judge.disputed))] if rows else []
