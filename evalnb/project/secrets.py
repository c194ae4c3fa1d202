"""Keeping credentials out of everything that is saved or sent."""

import json
import os
import re
from functools import lru_cache
from typing import Any
from urllib.parse import quote, quote_plus, unquote

import msgspec

from evalnb.records import EvalnbError
from evalnb.records.hashing import plain_value

MASK = "[secret]"

_SECRET_NAME = re.compile(
    r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASS|PAT|CREDENTIALS?|WEBHOOK|DSN|AUTHORIZATION)S?(_|\d|$)", re.I
)
_NAMES_NO_SECRET = re.compile(r"_(PATH|FILE|DIR|NAME|ENV)$|(^|_)(SORT|CACHE|PARTITION|FOREIGN|SHARD)_KEY$", re.I)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
_CREDENTIAL_NAME = re.compile(r"api_?key|secret|password|authorization|(access|auth)_?token", re.I)
_CREDENTIAL = re.compile(r"\b(sk-[\w-]{20,}|AIza[\w-]{30,}|gh[pousr]_\w{30,})|://[^/\s:@]*:[^/\s@]+@")
_KEY_LINE = re.compile(r"[A-Za-z0-9+/=]{20,}")
_given: set[str] = set()
_encode = msgspec.json.Encoder(enc_hook=plain_value).encode


@lru_cache(maxsize=1024)
def is_secret_name(name: str) -> bool:
    """Whether a variable or parameter of this name is taken to hold a credential."""
    return bool(_SECRET_NAME.search(name)) and not _NAMES_NO_SECRET.search(name)


def register_secret(value: str) -> None:
    """Also mask a credential that did not come from a variable with a telling name."""
    _given.add(value)


def _could_be_secret(value: str) -> bool:
    # Masking a placeholder such as "password" or "ollama" would damage ordinary answers.
    return len(value) >= 8 and not ((value.isalpha() or value.isdigit()) and len(value) < 12)


@lru_cache(maxsize=1024)
def _spellings(secret: str) -> frozenset[str]:
    """A credential as it stands, as an error or a URL escapes it, and each long line of a key that has several."""
    if not _could_be_secret(secret):
        return frozenset()
    whole = _whole_characters(secret)
    escaped = [repr(secret)[1:-1], json.dumps(secret)[1:-1], quote(whole), quote(whole, safe=""), quote_plus(whole)]
    lines = (line for line in secret.split() if _KEY_LINE.fullmatch(line))
    return frozenset(filter(_could_be_secret, [secret, unquote(secret), *escaped, *lines]))


class Masker:
    """Replaces the credentials that this process knows of: those in its environment now, and any registered."""

    def __init__(self) -> None:
        self._environment = {value.strip() for name, value in os.environ.items() if is_secret_name(name)}
        self._environment.update(_URL_PASSWORD.findall("\n".join(os.environ.values())))
        self._gather()

    def _gather(self) -> None:
        self._given_count = len(_given)
        spelt = {each for secret in self._environment | _given for each in _spellings(secret)}
        self._secrets = sorted(spelt, key=len, reverse=True)
        self._in_json = [_encode(_whole_characters(secret))[1:-1] for secret in self._secrets]

    def text(self, text: str) -> str:
        """The text without credentials."""
        if self._given_count != len(_given):
            self._gather()
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text

    def data(self, value: Any) -> Any:
        """Nested lists and dicts with every string masked."""
        if isinstance(value, str):
            return self.text(_whole_characters(value))
        if isinstance(value, dict):
            return {self.data(key if isinstance(key, str) else str(key)): self.data(v) for key, v in value.items()}
        if isinstance(value, list | tuple | set | frozenset):
            return [self.data(item) for item in value]
        return value

    def json(self, value: Any) -> bytes:
        """Any record as one line of UTF-8 JSON without credentials."""
        if self._given_count != len(_given):
            self._gather()
        try:
            encoded = _encode(value)
            for secret in self._in_json:
                if secret in encoded:
                    break
            else:
                return encoded
        except (UnicodeEncodeError, TypeError):  # half a surrogate pair, or keys that JSON cannot hold
            pass
        return _encode(self.data(msgspec.to_builtins(value, enc_hook=plain_value)))


def _whole_characters(text: str) -> str:
    return text.encode("utf-8", "replace").decode()


def mask(text: str) -> str:
    """The text without credentials. For many texts, keep one `Masker`."""
    return Masker().text(text)


def refuse_credential(name: str, value: Any) -> None:
    """Raise if a parameter holds a key or a password, by its name, its look or the environment."""
    if holds_credential(name, value):
        raise EvalnbError(
            f"Parameter {name} holds a key or a password, and parameters are saved with the run. "
            "Put it in an environment variable, such as OPENAI_API_KEY, and leave the parameter out."
        )


def holds_credential(name: str, value: Any) -> bool:
    """Whether a value is or contains a key or a password."""
    if isinstance(value, dict):
        return any(holds_credential(str(key).replace("-", "_"), inner) for key, inner in value.items())
    if isinstance(value, list | tuple | set):
        return any(holds_credential(name, inner) for inner in value)
    if not isinstance(value, str) or value in ("", "None"):
        return False
    # `sort_key = "price"` and `max_tokens = "256"` have a secret's name, but no secret.
    named = is_secret_name(name) and (_CREDENTIAL_NAME.search(name) or re.fullmatch(r"(?=.*\d)\S{16,}", value))
    return bool(named or _CREDENTIAL.search(value)) or mask(value) != value
