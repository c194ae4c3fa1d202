"""Where each provider is, and which key goes to it."""

import os
from typing import Literal
from urllib.parse import quote, urlsplit

import msgspec

from evalnb.records import EvalnbError, RunStopped, did_you_mean

JsonMode = Literal["json_schema", "json_object", "prompt"]


class Provider(msgspec.Struct, frozen=True):
    """One row of the provider table."""

    base_url: str | None = None
    url_variable: str | None = None
    key_variables: tuple[str, ...] = ()
    needs_key: bool = True
    price_list: str | None = None
    """The provider's id in genai-prices."""
    json_mode: JsonMode = "json_schema"
    """The strongest way of asking for JSON that is worth trying."""
    native: bool = False
    """It has a protocol of its own."""


PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", "OPENAI_BASE_URL", ("OPENAI_API_KEY",), price_list="openai"),
    "azure": Provider(None, "AZURE_OPENAI_ENDPOINT", ("AZURE_OPENAI_API_KEY",), price_list="azure"),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_BASE_URL",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        price_list="google",
    ),
    "deepseek": Provider(
        "https://api.deepseek.com/v1",
        "DEEPSEEK_BASE_URL",
        ("DEEPSEEK_API_KEY",),
        price_list="deepseek",
        json_mode="json_object",
    ),
    "qwen": Provider(
        "https://dashscope.aliyuncs.com/compatible-mode/v1",
        "DASHSCOPE_BASE_URL",
        ("DASHSCOPE_API_KEY",),
        json_mode="json_object",
    ),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1", "OPENROUTER_BASE_URL", ("OPENROUTER_API_KEY",), price_list="openrouter"
    ),
    "ollama": Provider("http://localhost:11434/v1", "OLLAMA_BASE_URL", ("OLLAMA_API_KEY",), needs_key=False),
    "vllm": Provider("http://localhost:8000/v1", "VLLM_BASE_URL", ("VLLM_API_KEY",), needs_key=False),
    "llamacpp": Provider("http://localhost:8080/v1", "LLAMACPP_BASE_URL", ("LLAMA_API_KEY",), needs_key=False),
    "anthropic": Provider(
        "https://api.anthropic.com",
        "ANTHROPIC_BASE_URL",
        ("ANTHROPIC_API_KEY",),
        price_list="anthropic",
        native=True,
    ),
    "vertex": Provider(needs_key=False, price_list="google", native=True),
    "bedrock": Provider(needs_key=False, price_list="aws", native=True),
}
_ALIASES = {"llama.cpp": "llamacpp", "llama-cpp": "llamacpp", "google": "gemini", "dashscope": "qwen"}
_UNNAMED = Provider(needs_key=False)
"""A server known only by its base URL. No variable's key is its own."""


class Address(msgspec.Struct, frozen=True):
    """A model and how to reach it, as the user gave them. The environment supplies the rest, when asked."""

    provider_name: str
    model: str
    base_url: str | None
    api_key: str | None
    headers: tuple[tuple[str, str], ...]

    def __repr__(self) -> str:
        return f"Address({self.provider_name!r}, {self.model!r})"

    @property
    def provider(self) -> Provider:
        return PROVIDERS.get(self.provider_name, _UNNAMED)

    @property
    def key_source(self) -> str:
        """Where the key comes from."""
        return "api_key" if self.api_key else " or ".join(self.provider.key_variables) or "the credentials"

    @property
    def key_to_check(self) -> str:
        """`key_source`, saying so where it is not set."""
        variables = self.provider.key_variables
        is_unset = variables and not (self.api_key or self.headers or any(map(os.environ.get, variables)))
        return f"{self.key_source} (not set in the environment)" if is_unset else self.key_source

    def given_url(self) -> str | None:
        """The base URL that the user named for this provider, if any."""
        return self.base_url or os.environ.get(self.provider.url_variable or "", "").strip() or None

    def key(self) -> str | None:
        """The key to send. Only a hosted provider's own URL insists on one."""
        found = (self.api_key, *map(os.environ.get, self.provider.key_variables))
        key = next((key.strip() for key in found if key and key.strip()), None)
        if key is None and self.provider.needs_key and not self.given_url():
            raise RunStopped(f"{self.provider_name}:{self.model} needs a key. Set {self.key_source}.")
        if key and not (key.isascii() and key.isprintable()):
            raise RunStopped(f"{self.key_source} holds a character that no key has. Copy the key again.")
        return key

    def chat_url(self) -> str:
        """Where chat requests are posted."""
        base = self.given_url() or self.provider.base_url
        if base is None:
            raise RunStopped(f"{self.provider_name}:{self.model} needs base_url, or {self.provider.url_variable}.")
        parts = urlsplit(checked_url(base))
        path, query = parts.path.rstrip("/").removesuffix("/chat/completions"), parts.query
        if self.provider_name == "azure":
            path, query = self._azure_route(path, query)
        elif not path and self.provider_name in ("ollama", "vllm", "llamacpp"):
            path = "/v1"
        return parts._replace(path=f"{path}/chat/completions", query=query).geturl()

    def _azure_route(self, path: str, query: str) -> tuple[str, str]:
        version = os.environ.get("OPENAI_API_VERSION")
        if path.endswith("/v1"):
            return path, query
        query = query or (f"api-version={quote(version)}" if version else "")
        if "/deployments/" in path:
            return path, query
        route = f"deployments/{quote(self.model)}" if query else "v1"
        return f"{path.removesuffix('/openai')}/openai/{route}", query

    def chat_headers(self) -> dict[str, str]:
        """The headers of a chat request, with the key where this provider reads it."""
        if (key := self.key()) is None:
            return dict(self.headers)
        credential = {"api-key": key} if self.provider_name == "azure" else {"authorization": f"Bearer {key}"}
        return credential | dict(self.headers)


def split_name(name: str, *, has_url: bool) -> tuple[str, str]:
    """The provider and the model in `provider:model`. With a base URL, the provider may be left out."""
    if not isinstance(name, str) or not name.strip():
        raise EvalnbError(f"{name!r} is not a model's name. Write provider:model, such as 'openai:gpt-4o-mini'.")
    prefix, colon, model = (part.strip() for part in name.partition(":"))
    provider = _ALIASES.get(prefix.lower(), prefix.lower())
    if provider in PROVIDERS:
        if not model:
            raise EvalnbError(f"{name!r} names no model. Write {provider}:MODEL.")
        return provider, model
    if has_url:
        return "", name.strip()
    if colon:
        raise EvalnbError(f"Unknown provider {prefix!r}.{did_you_mean(prefix, PROVIDERS)} Any other needs base_url.")
    raise EvalnbError(f"{name!r} names no provider. Write provider:model, such as 'openai:{name}', or give base_url.")


def checked_url(url: str) -> str:
    """The URL, if requests can be sent to it."""
    try:
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.strip()
    except ValueError:
        pass
    raise RunStopped(f"{public_url(url)!r} is not a server's URL. Write it like http://localhost:8000/v1.")


def public_url(url: str) -> str:
    """A URL for messages: without the user, password and query, where credentials travel."""
    scheme, slashes, rest = url.rpartition("://") if "://" not in url else url.partition("://")
    host, slash, path = rest.partition("?")[0].partition("/")
    return f"{scheme}{slashes}{host.rpartition('@')[2]}{slash}{path}"
