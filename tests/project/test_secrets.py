import json

import pytest

from evalnb.project.secrets import Masker, mask


@pytest.mark.parametrize("name", ["OPENAI_API_KEY", "GITHUB_TOKEN", "slack_webhook_url", "DB_PASSWORD", "APIKEY"])
def test_the_value_of_a_telling_variable_is_masked(monkeypatch, name):
    monkeypatch.setenv(name, 'x9-"quoted"-value')
    assert mask('is x9-"quoted"-value valid?') == "is [secret] valid?"
    assert json.loads(Masker().json({"said": ['x9-"quoted"-value!']})) == {"said": ["[secret]!"]}


def test_a_password_inside_any_url_is_masked(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://shop:s3cret-pass@db/shop")
    assert mask("cannot reach postgres://shop:s3cret-pass@db/shop") == "cannot reach postgres://shop:[secret]@db/shop"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DB_PASSWORD", "password"),
        ("OPENAI_API_KEY", "mock"),
        ("MAX_TOKENS", "10000000"),
        ("SSH_KEY_PATH", "/etc/keys"),
    ],
)
def test_placeholders_and_settings_do_not_damage_answers(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert mask(f"Reset your {value}.") == f"Reset your {value}."
