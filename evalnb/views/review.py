"""A review: the cases that need attention, the categories, and the proposed fast suite."""

from evalnb.analysis.review import FEWEST_RUNS, THIN, CaseReview, CategoryReview, Review
from evalnb.project.language import cases_count, tr
from evalnb.views.history import runs_count
from evalnb.views.numbers import short
from evalnb.views.outline import Outline, Row, Section, listing
from evalnb.views.summaries import notes
from evalnb.views.tables import Cell, one_line

_MARKS = {"pass": "●", "fail": "○", "split": "◐"}
_MOST_MARKS = 16


def outline(review: Review) -> Outline:
    """A review's sections."""
    cases = review.scope.cases
    if not cases:
        return Outline(tr("Review"), "", [tr("No finished run yet. Run the cases, or name a dataset file.")])
    subtitle = notes(
        cases.version and tr("version {version}", version=cases.version),
        cases_count(len(cases)),
        runs_count(len(review.scope.entries)),
        tr("a case passes when each metric reaches {mark:.0%} of its scale", mark=review.pass_mark),
    )
    title = tr("Review of {name}", name=cases.name) if cases.name else tr("Review")
    sections = [*_findings(review), *_categories(review), *_proposal(review)]
    return Outline(title, subtitle, _lead(review), review.notices, sections)


def _lead(review: Review) -> list[str]:
    counts = tr(
        "Always passing: {easy:,}. Always failing: {hard:,}. Flipping: {flips:,}. Near repeats: {repeats:,}.",
        easy=len(review.always_pass),
        hard=len(review.always_fail),
        flips=len(review.flipping),
        repeats=len(review.near_repeats),
    )
    if not review.judged:
        counts = tr("It takes {n} runs of a case to tell whether it always passes or fails.", n=FEWEST_RUNS)
    easy = tr("This dataset is too easy to show much: nearly every case always passes.")
    question = tr("Which new business scenarios, products or complaints have no case yet?")
    return [*[easy] * review.too_easy, counts, question]


def _case(review: Review, case_id: str) -> Cell:
    return Cell(case_id, one_line(review.scope.cases[case_id].input, 90))


def _findings(review: Review) -> list[Section]:
    def record(case: CaseReview) -> Row:
        passed = tr("{part:,} of {whole:,}", part=case.passes, whole=case.runs)
        return [_case(review, case.case_id), case.category or "", passed]

    def failing(case: CaseReview) -> Row:
        return [*record(case), f"{case.weakest_metric} {short(case.weakest_mean)}"]

    def flipping(case: CaseReview) -> Row:
        return [*record(case), "".join(_MARKS[each] for each in review.outcomes(case.case_id)[-_MOST_MARKS:])]

    def repeating(case: CaseReview) -> Row:
        return [_case(review, case.case_id), _case(review, case.repeats or ""), f"{case.likeness:.0%}"]

    head = [tr("Case"), tr("Category"), tr("Runs passed")]
    return [
        *listing(
            tr("Always failing"),
            tr("Is the case wrong, or the system? Read an answer, then mend the one or the other."),
            [*head, tr("Weakest mean")],
            review.always_fail,
            failing,
        ),
        *listing(
            tr("Flipping"),
            tr("Make the expected answer or the rubric sharper. ● passed, ○ failed, ◐ its trials disagreed."),
            [*head, tr("Latest runs")],
            review.flipping,
            flipping,
        ),
        *listing(
            tr("Always passing"),
            tr("No system has failed these. Make them harder."),
            head,
            review.always_pass,
            record,
        ),
        *listing(
            tr("Near repeats"),
            tr("Retire one of each pair, unless their difference is the point."),
            [tr("Case"), tr("Nearly repeats"), tr("Likeness")],
            review.near_repeats,
            repeating,
            numeric=[2],
        ),
    ]


def _categories(review: Review) -> list[Section]:
    def row(each: CategoryReview) -> Row:
        size = Cell(tr("{n}, thin", n=each.cases), tone="warn") if each.thin else f"{each.cases:,}"
        return [each.category or tr("No category"), size, f"{each.always_pass:,}", str(each.proposed)]

    head = [tr("Category"), tr("Cases"), tr("Always passing"), tr("In the proposal")]
    note = tr("With fewer than {n} cases, a category's mean says little.", n=THIN)
    named = review.categories if any(each.category for each in review.categories) else []
    return listing(tr("Categories"), note, head, named, row, numeric=(1, 2, 3))


def _proposal(review: Review) -> list[Section]:
    proposed = [case for case in review.cases if case.proposed]
    if len(proposed) == len(review.cases):
        return []
    note = tr(
        "{n} cases from every category, preferring cheap ones and those that have caught regressions. "
        "Paste them into the dataset, raise its version, and promote a new baseline of the suite.",
        n=len(proposed),
    )

    def row(case: CaseReview) -> Row:
        caught = tr("{part:,} of {whole:,}", part=case.caught, whole=review.regressions) if review.regressions else ""
        return [_case(review, case.case_id), case.category or "", caught, f"{case.relative_cost:.1f}×"]

    head = [tr("Case"), tr("Category"), tr("Regressions caught"), tr("Cost against the average")]
    why = listing(tr("Why these"), "", head, proposed, row, numeric=(2, 3), minor=True)
    return [Section(tr("A fast suite"), note, code=review.fast_suite_yaml), *why]
