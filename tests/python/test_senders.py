"""Deliveries to webhook triggers, signed or verified by the senders' own libraries."""

import base64
import gzip
import hmac
import json
import time
from datetime import UTC, datetime
from urllib.parse import urlencode
from xml.etree import ElementTree

import pytest
from multidict import MultiDict
from senders import DATABASES, FORM, JSON, PUBLIC_URL, SECRET, Hook, host_on
from shopify_app import ShopifyApp
from slack_sdk.signature import SignatureVerifier
from standardwebhooks import Webhook
from stripe import WebhookSignature
from twilio.request_validator import RequestValidator

TWILIO = RequestValidator(SECRET)


@pytest.fixture(scope="module", params=DATABASES)
def host(request, binary, tmp_path_factory):
    with host_on(request.param, binary, tmp_path_factory.mktemp("senders")) as host:
        yield host


def by_slack(body, headers=JSON, age=0):
    timestamp = str(int(time.time()) - age)
    signature = SignatureVerifier(SECRET).generate_signature(timestamp=timestamp, body=body)
    return {**headers, "X-Slack-Request-Timestamp": timestamp, "X-Slack-Signature": signature}


def by_github(body, headers):
    signature = hmac.new(SECRET.encode(), body, "sha256").hexdigest()
    delivery = str(time.monotonic_ns())
    return {**headers, "X-Hub-Signature-256": f"sha256={signature}", "X-GitHub-Delivery": delivery}


def by_twilio(url, fields, algorithm=None):
    return {**FORM, "X-Twilio-Signature": TWILIO.compute_signature(url, fields, algorithm)}


def test_slack_verifies_the_url_and_retries_an_event(host):
    hook = Hook.of(host, "slack")
    challenge = json.dumps({"type": "url_verification", "token": "t", "challenge": "3eZbrw1a"})
    assert hook.send(challenge, JSON).status_code == 401
    reply = hook.send(challenge, by_slack(challenge))
    assert (reply.status_code, reply.text) == (200, "3eZbrw1a")
    assert hook.send("ssl_check=1&token=t", FORM).status_code == 200
    assert hook.runs() == 0

    event = {"type": "event_callback", "event_id": "Ev1", "event": {"text": "é"}}
    body = json.dumps(event, ensure_ascii=False)
    assert hook.send(body, by_slack(body, age=600)).status_code == 401
    assert hook.send(body + " ", by_slack(body)).status_code == 401
    assert hook.got(hook.send(body, by_slack(body, age=200))) == event
    assert hook.send(body, {**by_slack(body), "X-Slack-Retry-Num": "1"}).json()["duplicate"]
    without_id = json.dumps({"type": "app_rate_limited"})
    for _ in range(2):
        assert hook.send(without_id, by_slack(without_id)).status_code == 202
    assert hook.counts() == {"bad_signature": 3, "duplicate": 1}


def test_slack_sends_commands_and_interactions_as_forms(host):
    hook = Hook.of(host, "slack", respond={"body": "On it: {{ trigger.body.text }}"})
    for number in ["1", "2", "2"]:
        command = urlencode({"command": "/ship", "text": "<b> & é", "trigger_id": number})
        reply = hook.send(command, by_slack(command, FORM))
        assert (reply.status_code, reply.text) == (200, "On it: <b> & é")
    assert hook.runs() == 2

    hook = Hook.of(host, "slack")
    click = {"type": "block_actions", "trigger_id": "3", "actions": [{"value": "a+b"}]}
    body = urlencode({"payload": json.dumps(click)})
    assert hook.got(hook.send(body, by_slack(body, FORM))) == click


@pytest.mark.parametrize("prefix", ["X-Shopify", "Shopify"])
def test_shopify_gives_one_event_id_to_several_deliveries(host, prefix):
    hook = Hook.of(host, "shopify", reads="trigger.headers")
    body = '{"id": 820982911946154508}'
    signature = base64.b64encode(hmac.digest(SECRET.encode(), body.encode(), "sha256")).decode()

    def headers(delivery):
        own = {"Hmac-Sha256": signature, "Shop-Domain": "a.myshopify.com", "Event-Id": "e"}
        own["Webhook-Id"] = delivery
        return {**JSON, **{f"{prefix}-{name}": value for name, value in own.items()}}

    request = {"method": "POST", "url": host.url, "headers": headers("1"), "body": body}
    assert ShopifyApp("id", SECRET).verify_webhook_req(request).ok
    assert signature not in hook.got(hook.send(body, headers("1"))).values()
    assert [hook.send(body, headers(name)).status_code for name in "12"] == [200, 202]
    assert hook.send(body.replace("508", "509"), headers("3")).status_code == 401


def test_twilio_signs_the_public_url_and_the_sorted_fields(host):
    hook = Hook.of(host, "twilio", methods=["GET", "POST"])
    query = "?team=a%20b&n=1"
    url = PUBLIC_URL + hook.path + query
    pairs = [("To", "+1555"), ("Media", "b"), ("Body", "é & ="), ("Media", "a"), ("Media", "a")]
    body, fields = urlencode(pairs), MultiDict(pairs)
    for signed in [url, url.replace(".example", ".example:443")]:
        for algorithm in ["HMAC_SHA1", "HMAC_SHA256"]:
            got = hook.got(hook.send(body, by_twilio(signed, fields, algorithm), query))
            assert got == {"To": "+1555", "Media": ["b", "a", "a"], "Body": "é & ="}

    headers = by_twilio(url, fields)
    assert hook.send(body + "&More=1", headers, query).status_code == 401
    assert PUBLIC_URL in hook.send(body, headers).json()["message"]
    assert hook.send(None, by_twilio(url, {}), query, "GET").status_code == 202
    assert hook.send("{}", {**by_twilio(url, {}), **JSON}, query).status_code == 401


def test_twilio_puts_the_hash_of_json_in_the_url(host):
    hook, body = Hook.of(host, "twilio"), '{"call": "CA1"}'
    query = f"?bodySHA256={TWILIO.compute_hash(body)}"
    headers = {**by_twilio(PUBLIC_URL + hook.path + query, {}), **JSON}
    assert TWILIO.validate(PUBLIC_URL + hook.path + query, body, headers["X-Twilio-Signature"])
    assert hook.got(hook.send(body, headers, query)) == {"call": "CA1"}
    assert hook.send(body.replace("1", "2"), headers, query).status_code == 401


def test_twilio_gets_twiml_for_each_status_of_a_message_and_for_a_retry(host):
    twiml = "<Response><Message>You said {{ trigger.body.Body }}</Message></Response>"
    hook = Hook.of(host, "twilio", respond={"headers": {"Content-Type": "text/xml"}, "body": twiml})
    text = "</Message><Redirect>'a' & \"é\"</Redirect>"
    for status, token in [("sent", "1"), ("delivered", "2"), ("delivered", "2"), ("read", "2")]:
        fields = {"MessageSid": "SM1", "MessageStatus": status, "Body": text}
        headers = {**by_twilio(PUBLIC_URL + hook.path, fields), "I-Twilio-Idempotency-Token": token}
        reply = hook.send(urlencode(fields), headers)
        assert reply.headers["Content-Type"] == "text/xml; charset=utf-8"
        assert [verb.text for verb in ElementTree.fromstring(reply.content)] == [f"You said {text}"]
    assert (hook.runs(), hook.counts()) == (3, {"duplicate": 1})


def test_stripe_and_standard_webhooks_sign_with_their_libraries(host):
    body = '{"id": "evt_1"}'
    hook = Hook.of(host, "stripe")
    signature = WebhookSignature.generate_signature_header(body, SECRET)
    assert hook.got(hook.send(body, {**JSON, "Stripe-Signature": signature})) == {"id": "evt_1"}

    hook, now = Hook.of(host, "standard"), datetime.now(UTC)
    headers = {"webhook-id": "msg_1", "webhook-timestamp": str(int(now.timestamp()))}
    headers["webhook-signature"] = Webhook(SECRET).sign("msg_1", now, body)
    assert hook.got(hook.send(body, {**JSON, **headers})) == {"id": "evt_1"}


def test_github_gives_the_same_body_as_a_form_and_as_json(host):
    push = {"ref": "refs/heads/main", "commits": [{"message": "a+b & é %20"}]}
    form = urlencode({"payload": json.dumps(push)}).encode()
    hook = Hook.of(host, "github", when="trigger.body.ref == 'refs/heads/main'")
    for body, headers in [(json.dumps(push).encode(), JSON), (form, FORM)]:
        assert hook.got(hook.send(body, by_github(body, headers))) == push

    unpacking = Hook.of(host, "github", reads="trigger.body.payload | fromjson")
    assert unpacking.got(unpacking.send(form, by_github(form, FORM))) == push


def test_a_compressed_body_may_be_signed_before_or_after(host):
    hook, plain = Hook.of(host, "github"), b'{"n": 1}'
    body, headers = gzip.compress(plain), {**JSON, "Content-Encoding": "gzip"}
    for signed in [plain, body]:
        assert hook.got(hook.send(body, by_github(signed, headers))) == {"n": 1}
    assert hook.send(body, by_github(b"{}", headers)).status_code == 401
