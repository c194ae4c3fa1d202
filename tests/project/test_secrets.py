import json
from urllib.parse import quote_plus

import pytest

import evalnb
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


@pytest.mark.parametrize("spell", [repr, json.dumps, quote_plus, lambda secret: secret.replace("\n", " | ")])
@pytest.mark.parametrize("secret", ["Tr0ub4dor@horse\\!9", "-----BEGIN KEY-----\nTr0ub4dorAAAAAAAAAAAAAAAA\n-----END"])
def test_a_secret_is_masked_however_an_error_spells_it(monkeypatch, secret, spell):
    monkeypatch.setenv("APP_PRIVATE_KEY", secret)
    assert "Tr0ub4dor" not in mask(f"Cannot use {spell(secret)}.")


def test_a_password_in_an_errors_url_is_not_stored():
    def system(case):
        raise ConnectionError("postgres://shop:only-in-a-vault@db/shop is down")

    with pytest.warns(UserWarning, match=r"shop:\[secret\]@db"):
        run = evalnb.evaluate(system, [evalnb.Case("a", "A?")], metrics=["exact_match"])
    assert not any(b"vault" in path.read_bytes() for path in run.folder.iterdir())


def test_masking_changes_no_score_and_breaks_no_id(monkeypatch):
    monkeypatch.setenv("LOOKUP_KEY", "created_at")
    cases = [evalnb.Case("sql", "Sort?", "order by created_at")]
    assert evalnb.evaluate(lambda case: case.reference, cases, metrics=["exact_match"]).scores[0].value == 1
    with pytest.raises(evalnb.EvalnbError, match=r"'by-\[secret\]' holds the value of a variable"):
        evalnb.evaluate(str, [evalnb.Case("by-created_at", "Sort?")], metrics=["exact_match"])
