import base64
import hashlib
import hmac
import time

import pytest
from support.runs import stored_run

from evalnb import EvalnbError, gate
from evalnb.ci.alerts import channels, send
from evalnb.ci.posting import NotDelivered
from evalnb.gating.outcome import SuiteOutcome
from evalnb.project.config import AlertConfig

SECRET = "signing-secret-1"


@pytest.fixture
def alert(hub, monkeypatch):
    def deliver(kind, text="质量下降", link=None, secret=""):
        monkeypatch.setenv(f"EVALNB_{kind.upper()}_WEBHOOK", f"{hub.webhook(kind)}?key=1")
        monkeypatch.setenv(f"EVALNB_{kind.upper()}_WEBHOOK_SECRET", secret)
        (channel,) = channels(None)
        send(channel, text, link, {"status": "block"})
        return hub.alerts[-1]

    return deliver


def signed(key, message):
    return base64.b64encode(hmac.new(key.encode(), message.encode(), hashlib.sha256).digest()).decode()


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("slack", {"text": "质量下降", "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}),
        ("feishu", {"msg_type": "text", "content": {"text": "质量下降"}}),
        ("dingtalk", {"msgtype": "text", "text": {"content": "质量下降"}}),
        ("wecom", {"msgtype": "text", "text": {"content": "质量下降"}}),
        ("json", {"text": "质量下降", "status": "block"}),
    ],
)
def test_each_service_gets_its_own_body(alert, kind, body):
    assert alert(kind).body == body


def test_feishu_is_signed_in_the_body_in_seconds(alert):
    body = alert("feishu", secret=SECRET).body
    assert body["sign"] == signed(f"{body['timestamp']}\n{SECRET}", "")
    assert int(body["timestamp"]) == pytest.approx(time.time(), rel=1e-3)


def test_dingtalk_is_signed_in_the_query_in_milliseconds(alert):
    query = alert("dingtalk", secret=SECRET).query
    assert (query["sign"], query["key"]) == (signed(SECRET, f"{query['timestamp']}\n{SECRET}"), "1")
    assert int(query["timestamp"]) == pytest.approx(time.time() * 1000, rel=1e-3)


def test_json_is_signed_over_the_bytes_that_are_sent(alert):
    posted = alert("json", secret=SECRET)
    assert (
        posted.headers["x-evalnb-signature"] == f"sha256={hmac.new(SECRET.encode(), posted.raw, 'sha256').hexdigest()}"
    )


def test_a_long_alert_is_cut_by_bytes_and_keeps_its_link(alert, hub):
    text = alert("wecom", "退" * 3000, f"{hub.url}/runs/1").body["text"]["content"]
    assert 2040 < len(text.encode()) <= 2048 and text.endswith(f"退…\n{hub.url}/runs/1")


@pytest.mark.parametrize("kind", ["slack", "feishu", "dingtalk", "wecom"])
def test_a_models_text_calls_nobody(alert, kind):
    sent = alert(kind, '<!channel> <at user_id="all"></at> <@zhang> @all').raw.decode()
    assert "<" not in sent and "@all" not in sent and "channel" in sent


def test_a_refusal_with_status_200_is_a_failure(alert, hub):
    hub.hook_reply = (200, {"errcode": 310000, "errmsg": "sign not match"})
    with pytest.raises(NotDelivered, match="310000: sign not match"):
        alert("dingtalk")


def test_a_busy_service_is_tried_again_and_the_error_names_no_url(alert, hub):
    hub.hook_reply = (503, {})
    with pytest.raises(NotDelivered, match=r"^the server answered 503$"):
        alert("slack")
    assert len(hub.alerts) == 3


def test_a_url_in_the_project_file_is_refused_without_being_repeated(hub):
    with pytest.raises(EvalnbError, match="Never write the URL") as refusal:
        channels([AlertConfig("slack", hub.webhook("slack"))])
    assert hub.url not in str(refusal.value)


@pytest.mark.parametrize(
    ("before", "after", "rule", "alerts"),
    [
        (0.9, 0.5, {"max_delta": -0.1}, True),
        (0.9, 0.5, {"threshold": 0.7}, True),
        (0.5, 0.5, {"threshold": 0.7}, False),
        (0.4, 0.5, {"threshold": 0.7}, False),
        ([1, 0, 1, 0, 1], [1, 0, 0, 0, 1], {"max_delta": -0.1}, False),
    ],
)
def test_a_warning_alerts_only_where_quality_really_fell(before, after, rule, alerts):
    base, run = stored_run("base", {"a": before}), stored_run("new", {"a": after})
    verdict = gate(run, baseline=base, rules=[{"metric": "quality", "mode": "warn"} | rule])
    assert verdict.status == "warn" and SuiteOutcome(suite="fast", verdict=verdict).needs_attention is alerts
