"""The comparison widget: runs to pick, what changed, the cases, and the decision."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import ipywidgets

from evalnb.analysis.comparison import Comparison, as_run, compare
from evalnb.gating.verdict import Verdict
from evalnb.project.language import speaking, tr
from evalnb.records import EvalnbError
from evalnb.runs.baselines import find_baseline, promotions
from evalnb.runs.lookup import RunLike, list_runs, load_run
from evalnb.runs.run import Run
from evalnb.views import fragments
from evalnb.views.controls import Panel, bar, offer, set_visible, styled
from evalnb.views.explorer_actions import Collector, Decision
from evalnb.views.explorer_cases import CaseBrowser
from evalnb.views.html import asset
from evalnb.views.notebook import show
from evalnb.views.numbers import moment
from evalnb.views.overview import Shown, subject_of
from evalnb.views.summaries import notes
from evalnb.views.tables import one_line

_NO_RUN = ""


class Explorer(Panel):
    """A comparison to work in. `shown` is what it shows now, and `cases.case_ids` the cases that pass its filters."""

    @speaking()
    def __init__(self, shown: Shown) -> None:
        super().__init__()
        self._given = self.shown = shown
        # These very objects, since a run that can still draw trials must learn that it was promoted.
        self._runs = {str(run.folder): run for run in _runs_of(shown)}
        self.baseline = self._picker(tr("Baseline"))
        self.candidates: list[ipywidgets.Dropdown] = []
        self._pickers = bar()
        self.overview = ipywidgets.HTML()
        self.collector = Collector()
        self.cases = CaseBrowser(on_page=self.collector.offer_cases)
        self.decision = Decision(on_decided=self._draw_runs)
        self._body = ipywidgets.VBox([self.overview, self.cases, self.collector, self.decision])
        style = styled(ipywidgets.HTML(f"<style>{asset('widget.css')}</style>"), "ev-unseen")
        self.children = [style, self._pickers, self.message, self._body]
        self.add_class("ev-widget")
        with self.updating():
            self._show(shown)

    def _picker(self, label: str) -> ipywidgets.Dropdown:
        picker = styled(ipywidgets.Dropdown(description=label), "ev-field", "ev-grow")
        self.on(picker, self._pick)
        return picker

    def _pick(self) -> None:
        chosen = [self._run(each.value) for each in self.candidates if each.value]
        try:
            runs = [self._run(self.baseline.value), *chosen] if self.baseline.value else chosen[:1]
            if [run.folder for run in runs] == [run.folder for run in _runs_of(self._given)]:
                self._show(self._given)
            else:
                self._show(compare(*runs) if len(runs) > 1 else runs[0])
        except EvalnbError:
            set_visible(self._body, False)  # or the last pair's numbers would stand under this pair's names
            raise

    def _run(self, folder: str) -> Run:
        if folder not in self._runs:
            self._runs[folder] = load_run(Path(folder))
        return self._runs[folder]

    def _show(self, shown: Shown) -> None:
        self.shown = shown
        runs = _runs_of(shown)
        self._draw_runs()
        self.cases.browse(subject_of(shown))
        self.decision.offer_runs(runs[1:] or runs)
        set_visible(self._body, True)

    def _draw_runs(self) -> None:
        with self.updating():
            self.overview.value = fragments.overview_html(self.shown)
            folders = [str(run.folder) for run in _runs_of(self.shown)]
            baseline, chosen = (folders[0], [*folders[1:], _NO_RUN]) if folders[1:] else (_NO_RUN, folders)
            options = _options(list(({str(run.folder): run for run in list_runs()} | self._runs).values()))
            offer(self.baseline, [(tr("None"), _NO_RUN), *options], baseline)
            while len(self.candidates) < len(chosen):
                self.candidates.append(self._picker(tr("Also compare") if self.candidates else tr("Candidate")))
            del self.candidates[len(chosen) :]
            for n, (picker, folder) in enumerate(zip(self.candidates, chosen, strict=True)):
                offer(picker, [(tr("None"), _NO_RUN), *options] if n else options, folder)
            self._pickers.children = [self.baseline, *self.candidates]

    def __repr__(self) -> str:
        return repr(self.shown)

    def _ipython_display_(self) -> None:
        show(self, self.shown._repr_html_(), repr(self))


def to_show(given: Sequence[Shown | RunLike]) -> Shown:
    """What the arguments of `explore` stand for."""
    if not given:
        run = load_run("latest")
        baseline = find_baseline(run.suite)
        return compare(baseline, run) if baseline and baseline.id != run.id else run
    runs = [each for each in given if not isinstance(each, Comparison | Verdict)]
    if len(given) == 1:
        return given[0] if isinstance(given[0], Comparison | Verdict) else as_run(given[0])
    if len(runs) < len(given):
        raise EvalnbError("explore takes one comparison or verdict, or else several runs.")
    return compare(*runs)


def _runs_of(shown: Shown) -> list[Run]:
    subject = subject_of(shown)
    return [subject] if isinstance(subject, Run) else subject.runs


def _options(runs: Sequence[Run]) -> list[tuple[str, str]]:
    """A label for each run, newest first. A dropdown knows its options by their labels, so no two are alike."""
    baselines = set({promotion.suite: promotion.run for promotion in promotions()}.values())

    def label(run: Run) -> str:
        standing = (
            tr("current baseline")
            if run.id in baselines
            else tr("rejected")
            if run.record.decision == "rejected"
            else ""
        )
        return notes(one_line(run.name, 40), standing, moment(run.record.created))

    labels = {str(run.folder): label(run) for run in sorted(runs, key=lambda run: run.record.created, reverse=True)}
    uses = Counter(labels.values())
    return [(text if uses[text] == 1 else notes(text, folder[-6:]), folder) for folder, text in labels.items()]
