import pytest
from support.calls import ask
from support.server import Response, ScriptedServer, in_turn

from evalnb.models.chat import Chat
from evalnb.models.providers import PROVIDERS
from evalnb.project.secrets import mask
from evalnb.records import EvalnbError, RunStopped

COMPATIBLE = [name for name, provider in PROVIDERS.items() if not provider.native]


@pytest.fixture
def every_key(monkeypatch):
    for name, provider in PROVIDERS.items():
        for variable in provider.key_variables:
            monkeypatch.setenv(variable, f"key-of-{name}-1")


@pytest.mark.parametrize("provider", COMPATIBLE)
def test_a_provider_gets_its_own_key_and_no_other(provider, server, every_key, monkeypatch):
    monkeypatch.setenv(PROVIDERS[provider].url_variable, server.url)
    ask(Chat(f"{provider}:some/model:8b"))
    (request,) = server.requests
    assert request["model"] == "some/model:8b"
    keys = {name: value for name, value in request.headers.items() if "key-of" in value}
    own = f"key-of-{provider}-1"
    assert keys == ({"api-key": own} if provider == "azure" else {"authorization": f"Bearer {own}"})


def test_a_server_of_no_named_provider_gets_no_key(server, every_key):
    ask(Chat("llama3:8b", base_url=server.url))
    assert server.requests[0]["model"] == "llama3:8b"
    assert "key-of" not in str(server.requests[0].headers)


def test_one_providers_base_url_does_not_move_another(monkeypatch, server):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert Chat("openai:m").url == server.url
    assert Chat("deepseek:m").url == "https://api.deepseek.com/v1"


def test_a_missing_key_is_named_before_anything_is_sent():
    with pytest.raises(RunStopped, match="Set DEEPSEEK_API_KEY"):
        ask(Chat("deepseek:deepseek-chat"))


def test_a_pasted_key_loses_its_line_break_and_a_garbled_one_is_named(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", " sk-pasted-1234\n")
    ask(Chat("openai:m", base_url=server.url))
    assert server.requests[0].headers["authorization"] == "Bearer sk-pasted-1234"
    monkeypatch.setenv("OPENAI_API_KEY", "“sk-pasted-1234”")
    with pytest.raises(RunStopped, match="OPENAI_API_KEY holds a character"):
        ask(Chat("openai:m", base_url=server.url))


def test_credentials_given_in_code_are_masked_from_then_on(server):
    url = server.url.replace("//", "//me:pass-word-77@") + "?key=query-key-77"
    chat = Chat("m", base_url=url, api_key="given-key-77", headers={"X-Api-Key": "header-key-77"})
    ask(chat)
    assert server.requests[0].path == "/v1/chat/completions?key=query-key-77"
    assert server.requests[0].headers["authorization"].startswith("Basic ")
    assert "77" not in mask("pass-word-77 query-key-77 given-key-77 header-key-77")
    assert chat.url == server.url
    assert "-77" not in repr(vars(chat))


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_to_another_server_carries_nothing_there(status, server):
    with ScriptedServer() as elsewhere:
        server.handler = in_turn(Response(status, "", {"location": f"{elsewhere.url}/chat/completions"}))
        with pytest.raises(RunStopped, match=f"redirected to {elsewhere.url}"):
            ask(Chat("azure:m", base_url=server.url, api_key="azure-key-123"))
    assert elsewhere.requests == []


def test_a_redirect_within_the_server_is_followed(server):
    server.handler = in_turn(Response(308, "", {"location": "/v2/chat"}), "Here.")
    assert ask(Chat("m", base_url=server.url)).text == "Here."
    assert server.requests[1].path == "/v2/chat"


@pytest.mark.parametrize(
    ("name", "path", "version", "expected"),
    [
        ("openai:m", "/v1/", None, "/v1/chat/completions"),
        ("openai:m", "/v1/chat/completions", None, "/v1/chat/completions"),
        ("Ollama:m", "", None, "/v1/chat/completions"),
        ("azure:m", "/", None, "/openai/v1/chat/completions"),
        ("azure:m", "/openai/v1/", "2024-10-21", "/openai/v1/chat/completions"),
        ("azure:m", "", "2024-10-21", "/openai/deployments/m/chat/completions?api-version=2024-10-21"),
        ("azure:m", "/openai/deployments/d/chat/completions?api-version=1", None, None),
    ],
)
def test_base_urls_work_as_people_paste_them(name, path, version, expected, server, monkeypatch):
    if version:
        monkeypatch.setenv("OPENAI_API_VERSION", version)
    ask(Chat(name, base_url=server.origin + path))
    assert server.requests[0].path == (expected or path)


@pytest.mark.parametrize(
    ("name", "options", "advice"),
    [
        ("gpt-4o", {}, "such as 'openai:gpt-4o'"),
        ("opnai:gpt-4o", {}, "Did you mean 'openai'"),
        ("openai:", {}, "names no model"),
        ("openai:m", {"base_url": "myserver:8000"}, "Write it like http://"),
        ("openai:m", {"api_base": "http://127.0.0.1/v1"}, "write base_url="),
        ("openai:m", {"extra_headers": {"x-team": "a"}}, "write headers="),
        ("openai:m", {"stream": True}, "sets 'stream' itself"),
        ("openai:m", {"requests_per_minute": 0}, "above 0"),
    ],
)
def test_a_mistake_is_named_when_the_model_is_made(name, options, advice):
    with pytest.raises(EvalnbError, match=advice):
        Chat(name, **options)


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "http_proxy", "ALL_PROXY"])
def test_requests_go_through_the_proxy_that_the_environment_names(variable, server, monkeypatch):
    monkeypatch.setenv(variable, server.origin.replace("//", "//me:proxy-password@"))
    ask(Chat("m", base_url="http://models.invalid/v1"))
    assert server.requests[0].path == "http://models.invalid/v1/chat/completions"
    assert server.requests[0].headers["proxy-authorization"].startswith("Basic ")


def test_a_local_server_is_reached_without_the_proxy(server, monkeypatch):
    with ScriptedServer() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.origin)
        ask(Chat("m", base_url=server.url))
    assert (len(server.requests), proxy.requests) == (1, [])


def test_no_proxy_exempts_a_domain(server, monkeypatch):
    from evalnb.models.transport import Target

    monkeypatch.setenv("HTTPS_PROXY", server.origin)
    monkeypatch.setenv("NO_PROXY", "inside.invalid")
    assert Target("https://llm.inside.invalid/v1", {}).proxy is None
    assert str(Target("https://outside.invalid/v1", {}).proxy) == server.origin
