import os
import socket

import pytest
from support.server import ScriptedServer

from evalnb.models import calls


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """Nothing here may reach a provider or a cloud's metadata service, whatever the developer's environment says."""
    for name in list(os.environ):
        if name.upper().endswith(("_BASE_URL", "_PROXY")) or name.startswith(("AWS_", "GOOGLE_", "ANTHROPIC_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, os.devnull)
    resolve = socket.getaddrinfo

    def guarded(host, *args, **kwargs):
        assert host in ("127.0.0.1", b"127.0.0.1"), f"a test looked up {host}"
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(calls, "FIRST_BACKOFF", 0.005)


@pytest.fixture
def server():
    with ScriptedServer() as scripted:
        yield scripted


@pytest.fixture
def dead_url():
    """A server that has stopped."""
    with ScriptedServer() as scripted:
        return scripted.url
