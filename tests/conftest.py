import os

import pytest
from hypothesis import settings

from evalnb.project.secrets import is_secret_name

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

AMBIENT = ("EVALNB_", "GITHUB_", "OPENAI_", "AZURE_", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """Each test works in an empty folder of its own, without the developer's keys or the CI's variables."""
    for name in list(os.environ):
        if name.upper().startswith(AMBIENT) or is_secret_name(name):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    return tmp_path
