import pytest
from support.shown import RULES, weather_run

import evalnb


@pytest.fixture
def weather():
    return [weather_run(name) for name in ("baseline", "chef-prompt", "cheaper-model")]


@pytest.fixture
def verdict(weather):
    return evalnb.gate(weather[1], baseline=weather[0], rules=RULES)
