"""A chat model with one tool."""

from pathlib import Path

import evalnb
from examples.prompts import read_prompt

PROMPTS = Path(__file__).with_name("prompts")
# Rome is missing on purpose: a good agent admits that, and a bad one makes something up.
REPORTS = {
    "san francisco": "16 °C and foggy",
    "new york": "32 °C and sunny",
    "london": "11 °C with light rain",
}


def get_weather(city: str) -> str:
    """Get the current weather in a city."""
    report = REPORTS.get(city.split(",")[0].strip().lower())
    return f"It is {report} in {city}." if report else f"There is no weather data for {city}."


def weather_agent(model: str, prompt: str, *, base_url: str | None = None, **settings: object) -> evalnb.Model:
    """The agent on a model, with a prompt from the prompts folder."""
    return evalnb.Model(model, system=read_prompt(PROMPTS, prompt), tools=[get_weather], base_url=base_url, **settings)
