"""What a team brings along: Svix's and CloudEvents' own libraries, at both ends of a real host."""

import base64
import json
import os
import subprocess
from datetime import datetime
from pathlib import Path

import pytest
import requests
import standardwebhooks
import svix.webhooks
import trustme
from cloudevents.core.bindings import http
from cloudevents.core.v1.event import CloudEvent
from cloudevents.v1 import conversion as legacy
from cloudevents.v1 import http as legacy_http
from host import PATIENCE_SECONDS, Host, serving
from receiver import Delivery, TlsReceiver

ROOT = Path(__file__).parents[2]
CA = trustme.CA()
TYPE = "user.signUp"
DATA = {"user_id": 7, "name": "é 日本 🙂", "tags": [None, 1.5]}
ATTRIBUTES = {
    "type": TYPE,
    "source": "https://accounts.example/eu",
    "subject": "café 50% off",
    "dataschema": "https://accounts.example/sign-up.json",
    "region": "eu west",
}
# Svix issues keys of 24 bytes, and takes ones of up to 75.
OLD, NEW, OTHER = (f"whsec_{base64.b64encode(bytes([n]) * n).decode()}" for n in (24, 75, 32))


@pytest.fixture
def host(binary, tmp_path, monkeypatch):
    CA.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    host = Host(binary, str(tmp_path))
    yield host
    host.kill()


@pytest.fixture
def receiver():
    with serving(TlsReceiver("localhost", CA.issue_cert("localhost"))) as receiver:
        yield receiver


def subscribe(host, receiver, form):
    fields = {"source": "shop", "types": ["*"], "url": receiver.url, "secret": OLD, "format": form}
    made = host.call("POST", "/api/subscriptions", fields | {"headers": {"X-Token": "t0ken"}})
    return f"/api/subscriptions/{made['id']}"


def javascript(job, **fields):
    modules = ROOT / "target" / "node-test" / "node_modules"
    assert modules.exists(), "scripts/test installs the JavaScript SDK"
    printed = subprocess.check_output(
        ["node", ROOT / "tests" / "javascript" / "sdk.js", job],
        input=json.dumps(fields).encode(),
        env={"PATH": os.environ["PATH"], "NODE_PATH": str(modules)},
        timeout=PATIENCE_SECONDS,
    )
    return json.loads(printed)


def read_by_python(delivery):
    event = http.from_http_event(http.HTTPMessage(*delivery))
    return event.get_attributes() | {"data": event.get_data()}


def read_by_legacy_python(delivery):
    return legacy.to_dict(legacy_http.from_http(*delivery))


def read_by_javascript(delivery):
    read = javascript("read", headers=delivery.headers, body=delivery.body.decode())
    assert read["isValid"]
    return read["event"]


READERS = [read_by_python, read_by_legacy_python, read_by_javascript]


def accepted(library, delivery):
    """The secrets with which the library verifies the delivery."""

    def passes(secret):
        try:
            library.Webhook(secret).verify(delivery.body, delivery.headers)
        except library.WebhookVerificationError:
            return False
        return True

    return [secret for secret in (OLD, NEW, OTHER) if passes(secret)]


@pytest.mark.parametrize("form", ["eep", "cloudevents", "raw"])
def test_deliveries_verify_over_https_and_across_a_rotation(host, receiver, form):
    path = subscribe(host, receiver, form)

    def check_delivery(secrets):
        event = {"source": "shop", "type": TYPE, "data": DATA}
        event_id = host.call("POST", "/api/events", event)["id"]
        delivery = receiver.next()
        assert delivery.headers["x-token"] == "t0ken"
        for library in svix.webhooks, standardwebhooks:
            assert accepted(library, delivery) == secrets
            assert accepted(library, Delivery(delivery.headers, delivery.body + b" ")) == []
        if form == "raw":
            assert json.loads(delivery.body) == DATA
            own = {name: text for name, text in delivery.headers.items() if "svix" in name}
            assert accepted(svix.webhooks, Delivery(own, delivery.body)) == secrets
        for read in READERS if form == "cloudevents" else []:
            assert read(delivery).items() >= {"id": event_id, "type": TYPE, "data": DATA}.items()

    check_delivery([OLD])
    host.call("POST", f"{path}/rotate-secret", {"secret": NEW})
    check_delivery([OLD, NEW])
    host.call("POST", f"{path}/rotate-secret", {"secret": OTHER, "overlap_seconds": 0})
    check_delivery([OTHER])


def test_the_sdks_read_a_runs_event_and_one_without_data(host, receiver):
    host.register("shop", b"steps: {nap: {type: sleep, for: 1h}}")
    subscribe(host, receiver, "cloudevents")
    run = host.call("POST", "/runs", {"workflowId": "shop"})["runId"]
    delivery = receiver.next()
    assert [read(delivery)["subject"] for read in READERS] == [run] * 3

    fields = {"source": "depot", "types": ["*"], "url": receiver.url, "format": "cloudevents"}
    host.call("POST", "/api/subscriptions", fields)
    host.call("POST", "/api/events", {"source": "depot", "type": TYPE})
    while json.loads((delivery := receiver.next()).body)["type"] != TYPE:
        pass
    assert [read(delivery).get("data") for read in READERS] == [None] * 3


def post(url, headers, body):
    with requests.Session() as session:
        session.trust_env = False
        return session.post(url, body, headers=headers, timeout=PATIENCE_SECONDS).json()


def emit_by_python(url, headers, mode, data):
    event = CloudEvent(dict(ATTRIBUTES), data)
    message = (http.to_binary_event if mode == "BINARY" else http.to_structured_event)(event)
    return event.get_id(), post(url, message.headers | headers, message.body)


def emit_by_legacy_python(url, headers, mode, data):
    event = legacy_http.CloudEvent(ATTRIBUTES, data)
    own, body = (legacy.to_binary if mode == "BINARY" else legacy.to_structured)(event)
    return event["id"], post(url, own | headers, body)


def emit_by_javascript(url, headers, mode, data):
    given = {} if data is None else {"data": data}
    sent = javascript("emit", url=url, headers=headers, mode=mode, attributes=ATTRIBUTES, **given)
    return sent["id"], sent["reply"]


@pytest.mark.parametrize("mode", ["STRUCTURED", "BINARY"])
@pytest.mark.parametrize("emit", [emit_by_python, emit_by_legacy_python, emit_by_javascript])
def test_an_sdks_event_is_published_and_comes_out_as_it_went_in(host, receiver, emit, mode):
    subscribe(host, receiver, "cloudevents")
    url, headers = f"{host.url}/api/events?source=shop", {"Authorization": f"Bearer {host.key}"}
    for data in DATA, None:
        own_id, reply = emit(url, headers, mode, data)
        assert "id" in reply, reply
        stored = host.call("GET", "/eep/events?source=shop")["events"][-1]
        assert (stored["id"], stored["originid"], stored.get("data")) == (reply["id"], own_id, data)
        received = read_by_python(receiver.next())
        assert received.items() >= (ATTRIBUTES | {"id": own_id, "data": data}).items()
        assert received["time"] == datetime.fromisoformat(stored["origintime"])
