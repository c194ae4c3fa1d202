import asyncio
import json
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import partial
from typing import Literal

import cloudpickle
import pydantic
import pytest
from support.calls import in_session
from support.server import ANSWER, completion, in_turn, tool_call

from evalnb import Case, EvalnbError, Model, ToolCall, Trace
from evalnb.models.background import in_thread
from evalnb.models.meter import Meter
from evalnb.models.tools import Tool
from evalnb.records import RunStopped, Usage


def get_weather(city: str, days: int = 1, unit: Literal["C", "F"] = "C"):
    """Look up the forecast.

    Args:
        city: Its name,
            in any language.
        days (int): How far ahead.
    """
    if city == "Rome":
        raise LookupError("no data for Rome")
    return {"city": city, "days": days}


def test_the_prompt_and_history_come_before_the_question(server):
    history = [{"role": "user", "content": "你好"}, {"role": "assistant", "content": "您好"}]
    trace = Model("m", system="Be brief.", base_url=server.url)(Case("a", "退款?", "secret answer", history=history))
    system, question = {"role": "system", "content": "Be brief."}, {"role": "user", "content": "退款?"}
    assert server.requests == [{"model": "m", "messages": [system, *history, question]}]
    assert (trace.output, trace.model, trace.finish_reason) == (ANSWER, "m", None)


def test_a_tool_is_described_by_its_signature_and_docstring():
    properties = {
        "city": {"type": "string", "description": "Its name, in any language."},
        "days": {"type": "integer", "description": "How far ahead."},
        "unit": {"type": "string", "enum": ["C", "F"]},
    }
    assert Tool(get_weather).spec["function"] == {
        "name": "get_weather",
        "description": "Look up the forecast.",
        "parameters": {"type": "object", "properties": properties, "required": ["city"]},
    }


@pytest.mark.parametrize(
    "docstring",
    [
        "Find.\n\n:param city: Its name.",
        "Find.\n\nParameters\n---\ncity : str\n    Its name.",
        "Find.\n\n参数：\n  city：Its name.",
    ],
)
def test_other_docstring_styles_describe_parameters_too(docstring):
    def find(city: "str"): ...

    find.__doc__ = docstring
    assert Tool(find).spec["function"]["parameters"]["properties"]["city"] == {
        "type": "string",
        "description": "Its name.",
    }


def test_tool_results_go_back_to_the_model_and_into_the_trace(server):
    server.handler = in_turn(tool_call("get_weather", city="北京", days="2"), "Sunny.")
    trace = Model("m", tools=[get_weather], base_url=server.url)("Weather?")
    result = '{"city":"北京","days":2}'
    assert trace.tool_calls == [ToolCall("get_weather", {"city": "北京", "days": "2"}, result)]
    assert server.requests[1]["messages"][-1] == {"role": "tool", "tool_call_id": "call_get_weather", "content": result}
    assert (trace.output, trace.usage) == ("Sunny.", Usage(200, 40, 0, 2))


@dataclass
class Item:
    name: str


class Buyer(pydantic.BaseModel):
    age: int
    wants: Item | None = None


def test_a_tool_may_be_async_partial_and_take_records(server):
    async def order(shop, items: list[Item], /, buyer: Buyer, note: str = None, *, token):  # noqa: RUF013
        return f"{shop} {items[0].name} {buyer.age} {note} {token}"

    server.handler = in_turn(tool_call("order", items=[{"name": "tea"}], buyer={"age": 30}, note=None), "Done.")
    trace = Model("m", tools=[partial(order, "north", token="t")], base_url=server.url)("Order")
    assert trace.tool_calls[0].result == "north tea 30 None t"
    parameters = server.requests[0]["tools"][0]["function"]["parameters"]
    assert list(parameters["properties"]) == ["items", "buyer", "note"]
    assert "Item" in parameters["$defs"]
    assert json.dumps(parameters).count('"$defs"') == 1


@pytest.mark.parametrize(
    ("name", "arguments", "told"),
    [
        ("get_weather", '{"city": "Rome"}', "LookupError: no data for Rome"),
        ("get_weather", '{"city": "Oslo", "days": "many"}', "argument 'days'"),
        ("get_weather", '{"town": "Oslo"}', "missing argument 'city'"),
        ("get_weather", '{"city": "Oslo", "hour": 1}', "unknown argument 'hour'"),
        ("get_weather", '{"city": ', "not a JSON object"),
        ("get_time", "{}", "there is no tool 'get_time'"),
    ],
)
def test_a_failed_tool_call_is_told_to_the_model(name, arguments, told, server):
    server.handler = in_turn({"tool_calls": [{"function": {"name": name, "arguments": arguments}}]}, "Sorry.")
    trace = Model("m", tools=[get_weather], base_url=server.url)("Weather?")
    *_, call, result = server.requests[1]["messages"]
    assert told in result["content"] == trace.tool_calls[0].result
    assert result["tool_call_id"] == call["tool_calls"][0]["id"]


def test_thought_signatures_go_back_as_they_came(server):
    message = tool_call("get_weather", city="Oslo") | {"reasoning_content": "Let me look."}
    message["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": "c2ln"}}
    server.handler = in_turn(message, "Cold.")
    Model("gemini:m", tools=[get_weather], base_url=server.url)("Weather?")
    assert server.requests[1]["messages"][1] == {"role": "assistant", **message}


def test_a_model_that_never_stops_calling_tools_is_stopped_and_says_so(server):
    server.handler = in_turn(tool_call("get_weather", city="Oslo"))
    trace = Model("m", tools=[get_weather], base_url=server.url, max_tool_rounds=2)("Weather?")
    assert (trace.finish_reason, len(server.requests)) == ("max_tool_rounds", 3)
    assert [call.result is None for call in trace.tool_calls] == [False, False, True]


@pytest.mark.parametrize(
    ("response", "output", "ending"),
    [
        (completion("Refunds are", finish_reason="length"), "Refunds are", "length"),
        (completion(tool_call("get_weather", city="Os"), finish_reason="length"), "", "length"),
        (completion({"content": None, "refusal": "I will not."}), "I will not.", "refusal"),
        (completion("", finish_reason="something_new"), "", "something_new"),
        (completion(""), "", None),
    ],
)
def test_a_bad_answer_is_recorded_and_not_asked_for_again(response, output, ending, server):
    server.handler = in_turn(response, "Better.")
    trace = Model("m", tools=[get_weather], base_url=server.url)("Refund?")
    assert (trace.output, trace.finish_reason, len(server.requests)) == (output, ending, 1)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"tools": [lambda: 1]}, "defined with def"),
        ({"tools": [{"type": "function"}]}, "cannot be a tool"),
        ({"tools": [get_weather, get_weather]}, "same name"),
        ({"system_prompt": "Hi"}, "system="),
    ],
)
def test_a_mistake_is_named_when_the_model_is_made(options, advice):
    with pytest.raises(EvalnbError, match=advice):
        Model("openai:m", **options)


def test_a_used_model_pickles_and_describes_itself_without_secrets(server):
    model = Model("openai:m", system="Hi", tools=[get_weather], base_url=server.url, api_key="sk-1", temperature=0)
    model("Hello")
    assert cloudpickle.loads(cloudpickle.dumps(model))("Hello").output == ANSWER
    assert model.describe() == {"model": "openai:m", "system": "Hi", "tools": ["get_weather"], "temperature": 0}


def test_a_model_can_be_called_inside_a_running_loop(server):
    async def cell():
        model = Model("m", base_url=server.url)
        return model("Hello").output, (await model.answer("Hello")).output

    assert asyncio.run(cell()) == (ANSWER, ANSWER)


def measured(system):
    async def work(session):
        with Meter() as meter:
            trace = await in_thread(system)
        return meter.stamp(trace), session.spent

    return in_session(work)


def test_a_function_is_charged_for_all_its_calls_whichever_trace_it_returns(server):
    model = Model("openai:gpt-4o", base_url=server.url)

    def pipeline():
        asyncio.run(model.answer("Rewrite the question"))
        time.sleep(0.2)
        return model("Answer it")

    trace, spent = measured(pipeline)
    assert trace.usage.calls == 2
    assert trace.cost == spent > 0
    assert trace.latency >= 0.2


def test_a_functions_own_figures_stand(server):
    model = Model("openai:gpt-4o", base_url=server.url)
    trace, _ = measured(lambda: Trace(model("Hello").output, cost=5, latency=7))
    assert (trace.cost, trace.latency, trace.usage.calls) == (5, 7, 1)


def test_calls_side_by_side_are_not_summed_into_the_latency(server):
    server.handler = lambda request: time.sleep(0.3) or "Fine."
    model = Model("m", base_url=server.url)

    async def work(session):
        with Meter() as meter:
            await asyncio.gather(*(model.answer("Hello") for _ in range(10)))
        return meter.latency

    assert 0.3 <= in_session(work) < 3


def test_no_call_starts_once_its_run_has_ended(server):
    async def work(session):
        async def straggler():
            await asyncio.sleep(0.05)
            await Model("m", base_url=server.url).answer("Hello")

        return asyncio.run_coroutine_threadsafe(straggler(), session.loop)

    assert isinstance(in_session(work).exception(), RunStopped)
    assert server.requests == []


def test_a_session_without_calls_loads_no_client_or_price_list():
    code = (
        "import asyncio, sys, evalnb; from evalnb.models.session import Session\n"
        "async def run():\n async with Session(concurrency=4): evalnb.Model('openai:m').describe()\n"
        "asyncio.run(run()); print({'aiohttp', 'genai_prices', 'pydantic', 'sqlite3'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], encoding="utf-8").strip() == "set()"
