"""Anthropic, Vertex and Bedrock, which have protocols of their own, through pydantic-ai's direct API."""

import os
from collections.abc import Iterator
from typing import Any

import httpx2
from pydantic_ai import exceptions, messages
from pydantic_ai.direct import model_request
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from evalnb.models.dialect import Json
from evalnb.models.failures import Failure, Kind, excerpt, failure_of
from evalnb.models.providers import Address, checked_url
from evalnb.models.reply import Reply, content_text, read_completion
from evalnb.models.session import Session
from evalnb.project.secrets import mask
from evalnb.records import RunStopped, describe_error, did_you_mean
from evalnb.records.trace import as_text

_SETTING_NAMES = {"stop": "stop_sequences", "reasoning_effort": "thinking"}
_OWN_SETTINGS = ("anthropic_", "google_", "bedrock_")
_FINISH_REASONS = {"tool_call": "tool_calls"}
_AS_RECEIVED = "native_response"
_KINDS = (
    (exceptions.ModelAuthenticationError, Kind.UNAUTHORIZED),
    (exceptions.ModelQuotaExceededError, Kind.UNPAID),
    (exceptions.ModelNotFoundError, Kind.MISDIRECTED),
    (exceptions.ModelTimeoutError, Kind.TRANSIENT),
    (exceptions.ModelConnectionError, Kind.UNREACHABLE),
    (exceptions.ModelRequestRejectedError, Kind.REJECTED),
)


class NativeSender:
    """Takes requests and gives replies in OpenAI's form, so that retries, tools and prices are written once."""

    def __init__(self, address: Address, session: Session) -> None:
        # Redirects are not followed: one could carry the key to another host. The watchdog times requests out.
        http = httpx2.AsyncClient(timeout=httpx2.Timeout(3600, connect=10), limits=httpx2.Limits(max_connections=None))
        session.on_close(http.aclose)
        self._own_settings: Json = {"extra_headers": dict(address.headers)} if address.headers else {}
        if address.provider_name != "bedrock":  # boto3 retries as AWS_MAX_ATTEMPTS says
            self._own_settings["max_retries"] = 0
        try:
            self._model = _model_at(address, http)
        except (RunStopped, ImportError):
            raise
        except Exception as error:  # each cloud's SDK has errors of its own for missing credentials
            raise RunStopped(mask(f"Cannot set up {address.provider_name}: {describe_error(error)}")) from None

    async def __call__(self, request: Json) -> Reply:
        try:
            response = await model_request(
                self._model,
                list(_conversation(request["messages"])),
                model_settings=self._settings(request),
                model_request_parameters=self._parameters(request),
                instrument=False,
            )
        except (exceptions.AgentRunError, exceptions.UserError) as error:
            raise _failure(error) from None
        except Failure:
            raise
        except Exception as error:  # the clouds' SDKs look for credentials only now, and have errors of their own
            raise Failure(excerpt(describe_error(error)), Kind.MISDIRECTED) from None
        return _reply(response)

    def _settings(self, request: Json) -> Any:
        settings = dict(self._own_settings)
        known = ModelSettings.__annotations__
        for given in request.keys() - {"model", "messages", "tools", "response_format"}:
            name = _SETTING_NAMES.get(given, given)
            if name not in known and not name.startswith(_OWN_SETTINGS):  # the library would drop it without a word
                raise Failure(f"there is no setting {given!r}.{did_you_mean(given, known)}", param=given)
            settings[name] = [request[given]] if given == "stop" and isinstance(request[given], str) else request[given]
        return settings

    def _parameters(self, request: Json) -> ModelRequestParameters:
        functions = [tool["function"] for tool in request.get("tools", ())]
        tools = [
            ToolDefinition(
                name=tool["name"], description=tool.get("description"), parameters_json_schema=tool["parameters"]
            )
            for tool in functions
        ]
        if not (wanted := request.get("response_format", {}).get("json_schema")):
            return ModelRequestParameters(function_tools=tools)
        if not self._model.profile.get("supports_json_schema_output"):
            raise Failure("this model takes no JSON schema", status=400)
        output = OutputObjectDefinition(wanted["schema"], wanted["name"])
        return ModelRequestParameters(function_tools=tools, output_mode="native", output_object=output)


def _model_at(address: Address, http: httpx2.AsyncClient) -> Model:
    url, key = (given := address.given_url()) and checked_url(given), address.key()
    if address.provider_name == "bedrock":
        from pydantic_ai.models.bedrock import BedrockConverseModel
        from pydantic_ai.providers.bedrock import BedrockProvider

        place: Json = {"base_url": url, "api_key": key, "region_name": os.environ.get("AWS_REGION")}
        return BedrockConverseModel(address.model, provider=BedrockProvider(**place))
    if address.provider_name == "vertex":
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google_cloud import GoogleCloudProvider

        # With a project named, the SDK takes the cloud's credentials and not a Gemini key that happens to be set.
        project = None if key else os.environ.get("GOOGLE_CLOUD_PROJECT")
        cloud = GoogleCloudProvider(api_key=key, project=project, base_url=url, http_client=http)
        return GoogleModel(address.model, provider=cloud)
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    origin = url and url.rstrip("/").removesuffix("/v1")
    return AnthropicModel(
        address.model, provider=AnthropicProvider(api_key=key or "none", base_url=origin, http_client=http)
    )


def _conversation(chat: list[Json]) -> Iterator[messages.ModelMessage]:
    tool_names: dict[str, str] = {}
    asked: list[messages.ModelRequestPart] = []
    for message in chat:
        if message.get("role") != "assistant":
            asked.append(_request_part(message, tool_names))
            continue
        if asked:
            yield messages.ModelRequest(asked)
        asked = []
        tool_names.update({call.get("id"): call["function"]["name"] for call in message.get("tool_calls") or ()})
        yield _response(message)
    yield messages.ModelRequest(asked)


def _request_part(message: Json, tool_names: dict[str, str]) -> messages.ModelRequestPart:
    text = content_text(message.get("content"))
    if message.get("role") == "tool":
        call_id = message.get("tool_call_id", "")
        return messages.ToolReturnPart(tool_names.get(call_id, ""), text, call_id)
    if message.get("role") in ("system", "developer"):
        return messages.SystemPromptPart(text)
    return messages.UserPromptPart(text)


def _response(message: Json) -> messages.ModelMessage:
    if _AS_RECEIVED in message:
        return messages.ModelMessagesTypeAdapter.validate_json(message[_AS_RECEIVED])[0]
    text = content_text(message.get("content"))
    calls = [
        messages.ToolCallPart(call["function"]["name"], call["function"].get("arguments"), call.get("id", ""))
        for call in message.get("tool_calls") or ()
    ]
    return messages.ModelResponse([*([messages.TextPart(text)] if text else ()), *calls])


def _reply(response: messages.ModelResponse) -> Reply:
    message: Json = {"role": "assistant", "content": response.text}
    if response.tool_calls:
        message["tool_calls"] = [
            {"id": call.tool_call_id, "function": {"name": call.tool_name, "arguments": call.args_as_json_str()}}
            for call in response.tool_calls
        ]
        # Signed thoughts must go back unchanged with the tools' results.
        message[_AS_RECEIVED] = messages.ModelMessagesTypeAdapter.dump_json([response]).decode()
    own_word = (response.provider_details or {}).get("finish_reason")
    if own_word == "schema_enforcement_failed":
        raise Failure("the model did not keep to the schema", Kind.TRANSIENT)
    ending = response.finish_reason if response.finish_reason not in (None, "error") else own_word or "error"
    tokens = response.usage
    usage = {
        "prompt_tokens": tokens.input_tokens or None,
        "completion_tokens": tokens.output_tokens,
        "prompt_tokens_details": {
            "cached_tokens": tokens.cache_read_tokens,
            "cache_write_tokens": tokens.cache_write_tokens,
        },
    }
    choice = {"message": message, "finish_reason": _FINISH_REASONS.get(str(ending), ending)}
    return read_completion({"model": response.model_name, "choices": [choice], "usage": usage})


def _failure(error: Exception) -> Failure:
    kind = next((kind for category, kind in _KINDS if isinstance(error, category)), None)
    if isinstance(error, exceptions.ModelHTTPError):
        failure = failure_of(error.status_code, error.headers or {}, as_text(error.body or ""))
        if kind is Kind.UNPAID:
            failure.kind = kind
        return failure
    if isinstance(error, exceptions.ContentFilterError):
        kind = Kind.FILTERED
    elif 300 <= getattr(error.__cause__, "status_code", 0) < 400:
        kind = Kind.MISDIRECTED
    fallback = Kind.REJECTED if isinstance(error, exceptions.UserError) else Kind.TRANSIENT
    return Failure(excerpt(str(error)), kind or fallback)
