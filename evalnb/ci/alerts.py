"""Alerts to chat channels, each in its own protocol."""

import base64
import hmac
import os
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args, get_type_hints
from urllib.parse import urlencode

import msgspec

from evalnb.ci.posting import NotDelivered, request
from evalnb.project.config import AlertConfig
from evalnb.project.secrets import is_secret_name, mask, register_secret
from evalnb.records import EvalnbError

KINDS = get_args(get_type_hints(AlertConfig)["kind"])
MOST_BYTES = {"slack": 12_000, "feishu": 9_000, "dingtalk": 9_000, "wecom": 2_048, "json": 60_000}
"""Of text. Feishu's and DingTalk's 20 KB are for the whole body, where an escape can double a character."""

_CUT = "…"
_TOKEN_IN_URL = re.compile(r"(?<=[/=])[\w-]{20,}")


@dataclass(frozen=True)
class Channel:
    """A webhook. `url` is empty where the project names a variable that is not set."""

    kind: str
    variable: str
    url: str = field(repr=False)
    secret: str = field(repr=False)


def channels(configured: Sequence[AlertConfig] | None) -> list[Channel]:
    """Those that the project names, or else each kind whose usual variable is set."""
    found = [_channel(each) for each in (map(AlertConfig, KINDS) if configured is None else configured)]
    return [channel for channel in found if channel.url or configured is not None]


def _channel(config: AlertConfig) -> Channel:
    variable = config.variable or f"EVALNB_{config.kind.upper()}_WEBHOOK"
    if not (variable.isidentifier() and is_secret_name(variable)):
        raise EvalnbError(
            f"evalnb.yaml, alerts: the {config.kind} channel's `variable` must be the name of an environment variable "
            "with WEBHOOK in it, such as TEAM_WEBHOOK, so that its value is masked. Never write the URL there."
        )
    url, secret = (os.environ.get(name, "").strip() for name in (variable, f"{variable}_SECRET"))
    for token in _TOKEN_IN_URL.findall(url):
        register_secret(token)
    return Channel(config.kind, variable, url, secret)


def send(channel: Channel, text: str, link: str | None, facts: Mapping[str, Any]) -> None:
    """Deliver an alert, or raise `NotDelivered`. The link outlasts any cut; `facts` are for a JSON channel."""
    if not channel.url:
        raise NotDelivered(f"{channel.variable} is not set")
    ending = f"\n{link}" if link else ""
    room = MOST_BYTES[channel.kind] - len(ending.encode())
    message = _fitted(_inert(mask(text), channel.kind), room) + ending
    url, body, headers = _addressed(channel, message, facts)
    reply = request("POST", url, body, headers)
    if channel.kind in ("feishu", "dingtalk", "wecom"):
        _require_accepted(reply)


def _inert(text: str, kind: str) -> str:
    """Text that calls nobody: each of these services reads `<...>` or `@name` as a mention."""
    text = re.sub(r"@(?=\w)|:(?=//)", "\\g<0>\u200b", text) if kind != "json" else text
    if kind == "slack":
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return text if kind == "json" else text.replace("<", "‹").replace(">", "›")


def _fitted(text: str, most_bytes: int) -> str:
    data = text.encode("utf-8", "replace")
    if len(data) <= most_bytes:
        return data.decode()
    return data[: max(most_bytes - len(_CUT.encode()), 0)].decode(errors="ignore") + _CUT


def _addressed(channel: Channel, text: str, facts: Mapping[str, Any]) -> tuple[str, dict[str, Any], dict[str, str]]:
    url, secret, now = channel.url, channel.secret, time.time()
    body: dict[str, Any] = {"msgtype": "text", "text": {"content": text}}
    headers = {}
    if channel.kind == "slack":
        body = {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
    elif channel.kind == "feishu":
        body = {"msg_type": "text", "content": {"text": text}}
        if secret:
            body |= {"timestamp": str(int(now)), "sign": _signature(f"{int(now)}\n{secret}", "")}
    elif channel.kind == "dingtalk" and secret:
        stamp = int(now * 1000)
        signed = urlencode({"timestamp": stamp, "sign": _signature(secret, f"{stamp}\n{secret}")})
        url += ("&" if "?" in url else "?") + signed
    elif channel.kind == "json":
        body = {"text": text, **facts}
        if secret:
            digest = hmac.new(secret.encode(), msgspec.json.encode(body), "sha256").hexdigest()
            headers["x-evalnb-signature"] = f"sha256={digest}"
    return url, body, headers


def _signature(key: str, message: str) -> str:
    return base64.b64encode(hmac.digest(key.encode(), message.encode(), "sha256")).decode()


def _require_accepted(reply: bytes) -> None:
    """These services refuse with status 200 and a code."""
    try:
        said = msgspec.json.decode(reply, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise NotDelivered("the reply is not this service's; check the channel's kind and URL") from None
    if code := said.get("code") or said.get("errcode"):
        raise NotDelivered(mask(f"the service refused it with code {code}: {said.get('msg') or said.get('errmsg')}"))
