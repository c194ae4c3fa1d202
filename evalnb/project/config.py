"""`evalnb.yaml`."""

from typing import Annotated, Any, Literal

import msgspec

from evalnb.project.reading import parse_yaml, read_text
from evalnb.project.root import CONFIG_FILE, project_root
from evalnb.project.validation import validated

Count = Annotated[int, msgspec.Meta(ge=1)]
Amount = Annotated[float, msgspec.Meta(ge=0)]


class JudgeConfig(msgspec.Struct, frozen=True):
    """The long form of `judge:`."""

    model: str
    base_url: str | None = None
    settings: dict[str, Any] = {}


class Price(msgspec.Struct, frozen=True):
    """US dollars a million tokens."""

    input: Amount
    output: Amount
    cached_input: Amount | None = None


class SuiteConfig(msgspec.Struct, frozen=True):
    """How the pipelines run one suite."""

    notebook: str
    parameters: dict[str, Any] = {}


class BaselineConfig(msgspec.Struct, frozen=True):
    """How baselines are made, and when a green run replaces one."""

    trials: Count = 5
    min_improvement: Amount = 0.02
    max_age_days: Amount = 30


class ConfirmationConfig(msgspec.Struct, frozen=True):
    """The gate's budget for fresh trials."""

    max_trials: Count = 15
    max_cost: Amount | None = None


class CiConfig(msgspec.Struct, frozen=True):
    """What the pipelines skip, push and keep."""

    skip: tuple[str, ...] = ("README*", "CHANGELOG*", "CONTRIBUTING*", "LICENSE*", "tests/*", ".gitignore")
    push_answers: Literal["baselines", "all"] = "baselines"
    keep_days: Amount = 400


class AlertConfig(msgspec.Struct, frozen=True):
    """A chat channel. Its URL is a credential, so the file names only the variable that holds it."""

    kind: Literal["slack", "feishu", "dingtalk", "wecom", "json"]
    variable: str | None = None
    """By default `EVALNB_<KIND>_WEBHOOK`. The signing secret is in the same name with `_SECRET` added."""


class Config(msgspec.Struct, frozen=True):
    """A project's settings. Each has a default, so the file is optional."""

    judge: str | JudgeConfig | None = None
    metrics: list[str | dict[str, Any]] = []
    gates: str = "eval_gates.yaml"
    suites: dict[str, SuiteConfig] = {}
    baseline: BaselineConfig = BaselineConfig()
    confirmation: ConfirmationConfig = ConfirmationConfig()
    max_cost: Amount | None = None
    prices: dict[str, Price] = {}
    ci: CiConfig = CiConfig()
    alerts: list[AlertConfig] | None = None
    """None: each kind whose default variable is set."""
    language: Literal["en", "zh"] = "en"


def parse_config(text: str, where: str = CONFIG_FILE) -> Config:
    """Settings from the text of a project file."""
    return validated(parse_yaml(text, where) or {}, Config, where)


def load_config() -> Config:
    """The settings of the project that the working directory is in."""
    path = project_root() / CONFIG_FILE
    return parse_config(read_text(path)) if path.is_file() else Config()
