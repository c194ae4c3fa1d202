"""Posting JSON over HTTP. Importing this module imports aiohttp."""

import json
from base64 import b64encode
from collections.abc import Mapping
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import msgspec
from multidict import CIMultiDict
from yarl import URL

from evalnb.models.failures import Failure, Kind, excerpt, failure_of
from evalnb.project.secrets import is_secret_name, register_secret
from evalnb.records import RunStopped, describe_error
from evalnb.records.hashing import plain_value

_CONNECT_SECONDS = 10
_MAX_REDIRECTS = 3
_MAX_REPLY_BYTES = 64 << 20
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_encode = msgspec.json.Encoder(enc_hook=plain_value).encode


class Target:
    """A URL with its headers and proxy, worked out once and not for each request."""

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        given = URL(url)
        self.url = given.with_user(None)
        self.headers = CIMultiDict({"content-type": "application/json", "user-agent": "evalnb"})
        self.headers.update(headers)
        if given.user or given.password:
            login = b64encode(f"{given.user or ''}:{given.password or ''}".encode()).decode()
            self.headers["authorization"] = f"Basic {login}"
            register_secret(given.password or given.user or "")
        for name, value in (*self.headers.items(), *given.query.items()):
            if is_secret_name(name.replace("-", "_")) or name.lower() == "cookie":
                register_secret(value.rpartition(" ")[2])
        self.proxy = _proxy_for(self.url)


def _proxy_for(url: URL) -> URL | None:
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or url.host in _LOOPBACK or proxy_bypass(f"{url.host}:{url.port}"):
        return None
    found = URL(proxy if "://" in proxy else f"http://{proxy}")
    if found.scheme not in ("http", "https"):
        raise RunStopped(f"A {found.scheme} proxy cannot be used. Set {url.scheme.upper()}_PROXY to an http:// one.")
    return found


class Client:
    """A pool of connections. It keeps no cookies, so that one case cannot affect another."""

    def __init__(self) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
        )

    async def close(self) -> None:
        await self._session.close()

    async def send(self, target: Target, payload: Any) -> bytes:
        """POST the payload, or GET without one, and give a successful response's body. All else raises Failure."""
        try:
            return await self._follow(target, None if payload is None else _as_json(payload))
        except (aiohttp.ClientSSLError, aiohttp.ClientHttpProxyError) as error:
            reason = f"the proxy said {error.status}" if isinstance(error, aiohttp.ClientHttpProxyError) else error
            raise Failure(f"no secure connection ({reason})", Kind.MISDIRECTED) from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            through = f" through the proxy {target.proxy.host}" if target.proxy else ""
            reason = getattr(error, "strerror", None) or "timed out"
            raise Failure(f"cannot connect{through} ({reason})", Kind.UNREACHABLE) from None
        except aiohttp.ClientError as error:
            raise Failure(excerpt(describe_error(error)), Kind.TRANSIENT) from None

    async def _follow(self, target: Target, data: bytes | None) -> bytes:
        # aiohttp would carry a key in any header but Authorization to another host, and the prompt with it.
        url, method = target.url, "GET" if data is None else "POST"
        for _ in range(_MAX_REDIRECTS + 1):
            async with self._session.request(
                method, url, data=data, headers=target.headers, proxy=target.proxy, allow_redirects=False
            ) as response:
                body = await _read(response)
            if response.status < 300:
                return body
            if response.status >= 400:
                raise failure_of(response.status, response.headers, body.decode(errors="replace"))
            url = url.join(URL(response.headers.get("location", "")))
            if response.status not in (307, 308) or url.origin() != target.url.origin():
                break
        moved = url.with_user(None).with_query(None)
        raise Failure(f"HTTP {response.status}: redirected to {moved}, which is not followed", Kind.MISDIRECTED)


def _as_json(payload: Any) -> bytes:
    try:
        return _encode(payload)
    except UnicodeEncodeError:  # half a surrogate pair
        return json.dumps(payload, ensure_ascii=False, default=plain_value).encode(errors="replace")


async def _read(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    while not response.content.at_eof():
        body += await response.content.readany()
        if len(body) > _MAX_REPLY_BYTES:
            raise Failure(f"the reply is larger than {_MAX_REPLY_BYTES >> 20} MB")
    return bytes(body)
