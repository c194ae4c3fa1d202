"""The widget in which someone grades a random sample of answers by keyboard, blind to the judge."""

import getpass
import unicodedata
from collections.abc import Callable
from functools import partial

import ipywidgets
from markupsafe import Markup

from evalnb.analysis.labelling import Sitting
from evalnb.project.language import speaking, tr
from evalnb.records import Case, ToolCall
from evalnb.records.trace import as_text
from evalnb.runs.labels import labelled_metric
from evalnb.runs.lookup import RunLike, load_run
from evalnb.runs.starting import require_count
from evalnb.views.controls import Panel, bar, set_visible, styled
from evalnb.views.explorer_actions import Collector
from evalnb.views.html import asset, fragment, render
from evalnb.views.notebook import connected_only_if_live, show
from evalnb.views.numbers import short
from evalnb.views.summaries import notes

_MOST_LABELS = 100_000


class Labeller(Panel):
    """Keys are read from a text box, which needs no script and keeps JupyterLab's own shortcuts out of the way."""

    def __init__(self, sitting: Sitting) -> None:
        super().__init__()
        self.sitting = sitting
        self.status, self.answer = ipywidgets.HTML(), ipywidgets.HTML()
        self.keyboard = ipywidgets.Text(description=tr("Keyboard"), placeholder=tr("Click, press a key"))
        self.note = ipywidgets.Text(description=tr("Note"), placeholder=tr("Optional; saved with the next grade"))
        # Sent keystroke by keystroke, the end of a note could arrive after the grade, and land on the next answer.
        self.note.continuous_update = False
        self.collector = Collector()
        self._failed: list[Case] | None = None
        self._actions: dict[str, Callable[[], None]] = {}
        self.buttons: dict[str, ipywidgets.Button] = {}
        for key, value in self._grades().items():
            self._offer(key, self._meaning(value), partial(self._grade, value))
        self._offer("?", tr("Cannot tell"), partial(self._grade, None))
        self._offer("b", tr("Back"), partial(sitting.move, -1))
        self._offer("n", tr("Forward"), partial(sitting.move, 1))
        self.on(self.keyboard, self._typed)
        self.children = [
            styled(ipywidgets.HTML(f"<style>{asset('widget.css')}{asset('labelling.css')}</style>"), "ev-unseen"),
            self.status,
            bar(styled(self.keyboard, "ev-field", "ev-keys"), styled(self.note, "ev-field", "ev-grow")),
            bar(*self.buttons.values()),
            self.message,
            self.answer,
            self.collector,
        ]
        self.add_class("ev-widget")
        self._draw()

    def _grades(self) -> dict[str, float]:
        grades, scale = self.sitting.grades, self.sitting.scale
        if all(value in range(10) for value in grades):
            return {short(value): value for value in grades}
        return {"0": scale.worst, "1": scale.best}

    def _meaning(self, value: float) -> str:
        ends = (tr("Fail"), tr("Pass")) if len(self.sitting.grades) == 2 else (tr("Worst"), tr("Best"))
        return dict(zip(self.sitting.scale, ends, strict=True)).get(value, "")

    def _offer(self, key: str, meaning: str, action: Callable[[], None]) -> None:
        def act() -> None:
            action()
            self._draw()
            self.keyboard.focus()

        self._actions[key], self.buttons[key] = act, ipywidgets.Button(description=notes(key, meaning))
        self.on(self.buttons[key], act)

    def _typed(self) -> None:
        """The box is emptied only after the next answer is drawn, so two keys in it were not meant for that answer."""
        try:
            if action := self._actions.get(unicodedata.normalize("NFKC", self.keyboard.value).lower()):
                action()
            else:
                self.say(
                    tr("Nothing was saved for that key. Press one of: {keys}", keys=" ".join(self._actions)), "warn"
                )
        finally:
            self.keyboard.value = ""

    def _grade(self, value: float | None) -> None:
        if self.sitting.current:
            self.sitting.grade(value, self.note.value.strip())

    def _draw(self) -> None:
        sitting, current = self.sitting, self.sitting.current
        given = current and current[2]
        place = tr("Answer {n:,} of {all:,}", n=sitting.position + 1, all=len(sitting.sample))
        yours = given and tr("your label: {value}", value="?" if given.value is None else short(given.value))
        done = tr("Done. See the agreement with evalnb.calibrate(run), or press b to go back.")
        self.status.value = fragment(
            Markup('<h2 style="margin-top:4px;">{} <span class="ev-note">{}</span></h2>').format(
                notes(place, yours) if current else done, self._progress()
            )
        )
        self.note.value = given.note if given else ""
        if current:
            case, trace, _ = current
            turns = [f"{turn.get('role')}: {as_text(turn.get('content') or '')}" for turn in case.history]
            shown = {"case": case, "trace": trace, "turns": turns, "criterion": sitting.criterion}
            self.answer.value = fragment(render("labelling.html", called=_called, **shown))
        set_visible(self.answer, current)
        if (failed := sitting.failed_cases()) != self._failed:
            self.collector.offer_cases(())  # so that it chooses the newest, and not the one chosen before
            self.collector.offer_cases(failed)
            self._failed = failed

    def _progress(self) -> str:
        sitting = self.sitting
        saved = tr("{n:,} of {all:,} labels saved, by {name}", n=sitting.done, all=len(sitting.sample), name=sitting.by)
        return notes(tr("Grade {metric}", metric=sitting.metric), sitting.run.name, saved)

    @speaking()
    def __repr__(self) -> str:
        return f"{self._progress()}. {tr('Run this cell in JupyterLab to label.')}"

    def _ipython_display_(self) -> None:
        show(self, fragment(Markup('<p class="ev-notice">{}</p>').format(repr(self))), repr(self))


def _called(call: ToolCall) -> str:
    return f"{call.name}({'' if call.arguments is None else as_text(call.arguments)})"


@speaking()
def label(run: RunLike = "latest", *, metric: str | None = None, count: int = 100, by: str | None = None) -> Labeller:
    """A widget to grade `count` of a run's answers, drawn at random. Each label is saved at once, beside the run.

    Called again, it goes on where it stopped. `by` names the labeller; by default it is the login name.
    """
    require_count("count", count, _MOST_LABELS)
    chosen = load_run(run)
    sitting = Sitting(chosen, labelled_metric(chosen, metric), by or getpass.getuser(), count)
    with connected_only_if_live():
        return Labeller(sitting)
