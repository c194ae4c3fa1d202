"""What the widget can change: a run's standing, and a dataset."""

from collections.abc import Callable, Iterable, Sequence

import ipywidgets
import msgspec

from evalnb.project.language import tr
from evalnb.project.root import project_root, resolve, shown
from evalnb.records import Case
from evalnb.runs.baselines import current_promotion, objection, promote
from evalnb.runs.run import Run, run_names
from evalnb.views.controls import Panel, bar, heading, offer, set_visible, styled
from evalnb.views.summaries import notes
from evalnb.views.tables import one_line

_COLLECTION = "datasets/regressions.yaml"
_DATASET_SUFFIXES = (".yaml", ".yml", ".json", ".jsonl", ".csv")
_SENT_WHOLE = {"continuous_update": False}
"""Keystrokes are throttled on their way to the kernel, so a click on the button could overtake the last of them."""


class Decision(Panel):
    """Keep a run as its suite's baseline, or reject it."""

    def __init__(self, on_decided: Callable[[], None]) -> None:
        super().__init__()
        self._on_decided = on_decided
        self._runs: Sequence[Run] = ()
        self._warned = False
        self.run = styled(ipywidgets.Dropdown(description=tr("Run")), "ev-field")
        self.note = styled(ipywidgets.Text(description=tr("Note"), **_SENT_WHOLE), "ev-field", "ev-grow")
        self.note.placeholder = tr("Why? It shows in the list of runs.")
        self.keep = ipywidgets.Button()
        self.reject = ipywidgets.Button(description=tr("Reject"))
        self.on(self.run, self._reset)
        self.on(self.keep, self._keep)
        self.on(self.reject, self._reject)
        self.children = [heading(tr("Decision")), bar(self.run, self.note, self.keep, self.reject), self.message]

    def offer_runs(self, runs: Sequence[Run]) -> None:
        """Decide on one of these."""
        with self.updating():
            self._runs = runs
            offer(self.run, [(name, n) for n, name in enumerate(run_names(runs))], 0)
            self._reset()

    def _reset(self) -> None:
        self._warned, self.note.value, self.keep.description = False, "", tr("Keep as baseline")
        self.say("")

    def _keep(self) -> None:
        run, note = self._runs[self.run.value], self.note.value.strip()
        if _is_baseline(run):
            self.say(tr("{name} is already the baseline.", name=run.name), "warn")
        elif (problem := objection(Run(run.folder))) and not (self._warned and note):
            self._warned, self.keep.description = True, tr("Keep all the same")
            self.say(_warning(run, problem), "warn")
        else:
            promotion = promote(run, note=note or None, override=note if self._warned else None)
            self._decided(tr("{name} is now the baseline of suite {suite}.", name=run.name, suite=promotion.suite))

    def _reject(self) -> None:
        run = self._runs[self.run.value]
        if _is_baseline(run):
            self.say(tr("{name} is the baseline. First run: evalnb baseline rollback", name=run.name), "warn")
        else:
            run.reject(self.note.value.strip() or None)
            self._decided(tr("{name} is marked as rejected.", name=run.name))

    def _decided(self, outcome: str) -> None:
        self._reset()
        self.say(outcome)
        self._on_decided()


def _warning(run: Run, problem: str) -> str:
    usual = {"was blocked by the gate": tr("was blocked by the gate"), "was rejected": tr("was rejected")}
    return tr(
        "{name} {problem}. To keep it all the same, give the reason in the note and press again.",
        name=run.name,
        problem=usual.get(problem, problem),
    )


def _is_baseline(run: Run) -> bool:
    promotion = current_promotion(run.suite)
    return promotion is not None and promotion.run == run.id


class Collector(Panel):
    """Add a case to a dataset, so that it is asked again."""

    def __init__(self) -> None:
        super().__init__()
        self._cases: dict[str, Case] = {}
        self.case = styled(ipywidgets.Dropdown(description=tr("Case")), "ev-field", "ev-grow")
        self.reference = styled(
            ipywidgets.Text(description=tr("Expected answer"), **_SENT_WHOLE), "ev-field", "ev-grow"
        )
        self.dataset = ipywidgets.Combobox(
            description=tr("Dataset"), placeholder=_COLLECTION, options=_datasets(), **_SENT_WHOLE
        )
        self.add = ipywidgets.Button(description=tr("Add to dataset"))
        self.on(self.case, self._choose)
        self.on(self.add, self._add)
        controls = bar(self.case, self.reference, styled(self.dataset, "ev-field", "ev-path"), self.add)
        self.children = [heading(tr("Add a case to a dataset")), controls, self.message]

    def offer_cases(self, cases: Iterable[Case]) -> None:
        """Offer those of these cases that hold a question; imported scores alone do not."""
        with self.updating():
            self._cases = {case.id: case for case in cases if case.input}
            chosen = self.case.value
            offer(self.case, [(notes(c.id, one_line(c.input, 60)), c.id) for c in self._cases.values()], chosen)
            set_visible(self, self._cases)
            if self.case.value != chosen:
                self.say("")
                self._choose()

    def _choose(self) -> None:
        references = self._cases[self.case.value].references if self._cases else []
        self.reference.value, self.reference.placeholder = "", one_line(" | ".join(references), 120) or tr("Optional")

    def _add(self) -> None:
        from evalnb.formats.editing import add_case

        case, path = self._cases[self.case.value], resolve(self.dataset.value.strip() or _COLLECTION)
        if reference := self.reference.value.strip():
            case = msgspec.structs.replace(case, reference=reference)
        add_case(path, case)
        self.say(tr("Added {case} to {path}.", case=case.id, path=shown(path)))


def _datasets() -> list[str]:
    return sorted(shown(path) for path in (project_root() / "datasets").glob("*") if path.suffix in _DATASET_SUFFIXES)
