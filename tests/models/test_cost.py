import genai_prices
import pytest
from support.calls import ask, ask_all
from support.server import completion, in_turn

from evalnb.models.chat import Chat, Reply
from evalnb.models.prices import PriceList
from evalnb.project.config import Price
from evalnb.records import RunStopped, Usage

DOLLAR_A_CALL = {"m": Price(10_000, 0)}


@pytest.mark.parametrize("tokens", [1_000, 900_000])
@pytest.mark.parametrize(
    "name",
    [
        "openai:gpt-4o-mini",
        "openai:o3",
        "azure:gpt-4o",
        "gemini:gemini-2.5-pro",
        "anthropic:claude-haiku-4-5",
        "deepseek:deepseek-chat",
    ],
)
def test_a_cost_is_what_the_price_library_computes(name, tokens):
    address = Chat(name).address
    reply = Reply("", {}, usage=Usage(tokens, 300, 200, 1), cache_write_tokens=100)
    counted = genai_prices.Usage(input_tokens=tokens, output_tokens=300, cache_read_tokens=200, cache_write_tokens=100)
    expected = genai_prices.calc_price(counted, address.model, provider_id=address.provider.price_list).total_price
    assert PriceList(address, {}).cost(reply) == pytest.approx(float(expected))


def test_a_deployment_is_priced_as_the_model_that_answered(server):
    server.handler = in_turn(completion("Hi.", model="gpt-4o-mini-2024-07-18"))
    assert (
        ask(Chat("azure:prod", base_url=server.url)).cost
        == ask(Chat("azure:gpt-4o-mini", base_url=server.url)).cost
        > 0
    )


@pytest.mark.parametrize("name", ["openai:no-such-model", "ollama:gpt-4o", "gpt-4o"])
def test_an_unknown_price_is_not_zero(name, server):
    assert ask(Chat(name, base_url=server.url)).cost is None


def test_without_token_counts_the_cost_is_unknown(server):
    server.handler = in_turn(completion("Hi.", usage={}))
    assert ask(Chat("openai:gpt-4o", base_url=server.url)).cost is None


@pytest.mark.parametrize("key", ["gpt-4o", "openai:gpt-4o"])
def test_the_projects_price_comes_first(key, server, project):
    (project / "evalnb.yaml").write_text(f'prices: {{"{key}": {{input: 1000, output: 5000}}}}', encoding="utf-8")
    assert ask(Chat("openai:gpt-4o", base_url=server.url)).cost == pytest.approx(0.2)


def test_openrouter_is_believed_about_its_own_bill(server):
    server.handler = in_turn(completion("Hi.", usage={"prompt_tokens": 1, "cost": 0.25}))
    assert ask(Chat("openrouter:some/model", base_url=server.url)).cost == 0.25


def test_a_cap_holds_however_many_calls_could_be_in_flight(server):
    outcomes = ask_all(Chat("m", base_url=server.url), range(64), max_cost=12, spent=2, prices=DOLLAR_A_CALL)
    assert sum(isinstance(outcome, Reply) for outcome in outcomes) == len(server.requests) == 10
    assert "cap of $12 is reached ($12 spent)" in str(outcomes[-1])


def test_a_cap_with_an_unknown_price_stops_after_one_call_and_says_what_to_write(server):
    first, *rest = ask_all(Chat("ollama:m", base_url=server.url), range(10), max_cost=5)
    assert (type(first), {type(outcome) for outcome in rest}, len(server.requests)) == (Reply, {RunStopped}, 1)
    assert 'prices: {"ollama:m"' in str(rest[0])


def test_a_free_model_never_reaches_the_cap(server):
    server.handler = in_turn(completion("Hi.", usage={}))
    outcomes = ask_all(Chat("m", base_url=server.url), range(10), max_cost=0.01, prices={"m": Price(0, 0)})
    assert [outcome.cost for outcome in outcomes] == [0] * 10
