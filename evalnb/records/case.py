"""Cases, and the datasets that hold them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

import msgspec
from msgspec.structs import force_setattr

from evalnb.records.errors import EvalnbError
from evalnb.records.hashing import fingerprint
from evalnb.records.trace import ToolCall, as_text, as_tool_calls

if TYPE_CHECKING:
    import pandas as pd


class Check(msgspec.Struct, frozen=True, omit_defaults=True):
    """An assertion on one case's answer, graded by the `checks` metric."""

    kind: str
    """`equals`, `contains`, `icontains`, `contains_any`, `contains_all`, `starts_with`, `regex` or `json`."""
    value: Any = None
    negate: bool = False


class Case(msgspec.Struct, frozen=True, omit_defaults=True):
    """One thing to ask the system, and what a good answer looks like."""

    id: str
    input: str
    reference: str | list[str] | None = None
    """The expected answer, or several that are each acceptable."""
    category: str | None = None
    history: list[dict[str, Any]] = []
    """Earlier turns, as OpenAI chat messages."""
    expected_tools: list[ToolCall] | None = None
    """None expects nothing; an empty list expects that no tool is called."""
    metadata: dict[str, Any] = {}
    rubrics: list[str] = []
    checks: list[Check] = []
    group: str | None = None
    """Cases of one group, such as those on one document, count as one unit in intervals."""

    def __post_init__(self) -> None:
        if not isinstance(self.input, str):
            raise EvalnbError(f"Case {self.id!r}: input must be text. Put earlier turns in history, data in metadata.")
        force_setattr(self, "id", str(self.id))
        for label in ("category", "group"):
            if (value := getattr(self, label)) is not None:
                force_setattr(self, label, str(value))
        if isinstance(self.reference, list | tuple):
            force_setattr(self, "reference", list(map(as_text, self.reference)))
        elif self.reference is not None:
            force_setattr(self, "reference", as_text(self.reference))
        if self.expected_tools is not None:
            force_setattr(self, "expected_tools", as_tool_calls(self.expected_tools))
        rubrics: Any = self.rubrics or ()
        force_setattr(self, "rubrics", [rubrics] if isinstance(rubrics, str) else list(rubrics))
        force_setattr(self, "metadata", self.metadata or {})
        try:
            force_setattr(self, "history", msgspec.convert(self.history, list[dict[str, Any]]) if self.history else [])
            force_setattr(self, "checks", msgspec.convert(self.checks, list[Check]) if self.checks else [])
        except msgspec.ValidationError as error:
            raise EvalnbError(
                f"Case {self.id!r}: history is a list of {{role, content}}, checks a list of {{kind, value}} ({error})."
            ) from None

    def __str__(self) -> str:
        # A system that formats its argument into a prompt must not be handed the reference.
        return self.input

    @property
    def references(self) -> list[str]:
        """Every acceptable answer; empty when there is none."""
        given = [self.reference] if isinstance(self.reference, str) else self.reference or []
        return [text for text in given if text.strip()]

    @property
    def content(self) -> str:
        """A fingerprint of the question and what is expected of it; empty for a case that is only an id."""
        parts = (self.input, self.references, self.history, self.expected_tools, self.rubrics, self.checks)
        return fingerprint(parts) if any(parts) else ""


class Cases(Sequence[Case]):
    """Cases with distinct ids, and the dataset that they were chosen from."""

    def __init__(
        self,
        cases: Iterable[Case],
        *,
        name: str | None = None,
        version: str | None = None,
        path: str | None = None,
        suite: str | None = None,
        suites: Mapping[str, Sequence[str]] | None = None,
        retired: Mapping[str, str] | None = None,
        left: Mapping[str, Mapping[str, str]] | None = None,
        partial: bool = False,
        notices: Sequence[str] = (),
    ) -> None:
        """`retired` maps ids to reasons, and `left` does so by suite for cases that stay in the dataset.

        `partial` marks part of a suite; `notices` list what a reader left out.
        """
        self._cases = list(cases)
        for case in self._cases:
            if not isinstance(case, Case):
                raise EvalnbError(f"Expected evalnb.Case, got {type(case).__name__}. Read data with load_cases().")
        self._by_id = {case.id: case for case in self._cases}
        if len(self._by_id) < len(self._cases):
            repeated = Counter(case.id for case in self._cases).most_common(1)[0][0]
            raise EvalnbError(f"{path or 'The cases'}: duplicate id {repeated!r}. Give each case an id of its own.")
        self.name = name
        self.version = version
        self.path = path
        self.suite = suite
        self.suites = dict(suites or {})
        self.retired = dict(retired or {})
        self.left = dict(left or {})
        self.partial = partial
        self.notices = list(notices)

    def __len__(self) -> int:
        return len(self._cases)

    def __iter__(self) -> Iterator[Case]:
        return iter(self._cases)

    @overload
    def __getitem__(self, key: int | str) -> Case: ...
    @overload
    def __getitem__(self, key: slice) -> "Cases": ...
    def __getitem__(self, key: int | str | slice) -> "Case | Cases":
        """A case by position or by id, or a slice that remembers its dataset."""
        if isinstance(key, slice):
            return self.subset(self._cases[key])
        return self._by_id[key] if isinstance(key, str) else self._cases[key]

    def subset(self, cases: Iterable[Case]) -> "Cases":
        """Some of these cases, still naming their dataset and suite."""
        chosen = list(cases)
        origin = {key: value for key, value in vars(self).items() if not key.startswith("_")}
        origin["partial"] = self.partial or len(chosen) < len(self)
        return Cases(chosen, **origin)

    def to_frame(self) -> "pd.DataFrame":
        """A row a case."""
        import pandas as pd

        return pd.DataFrame(map(msgspec.structs.astuple, self._cases), columns=list(Case.__struct_fields__))

    def __repr__(self) -> str:
        return f"<Cases {self.name or ''}: {len(self)} cases{f', suite {self.suite}' if self.suite else ''}>"

    def _repr_html_(self) -> str:
        from evalnb.views.fragments import cases_html

        return cases_html(self)
