"""Webhooks over real TLS, to a loopback server whose certificate comes from a test's own CA."""

import json
from datetime import datetime

import pytest
import trustme
from host import Host, serving, wait_until
from receiver import TlsReceiver
from standardwebhooks import Webhook
from subscriber import Subscriber

TRUSTED = trustme.CA()
EVENT = {"source": "shop", "type": "com.shop.sale.made"}
LONG_AGO = {"not_before": datetime(2001, 1, 1), "not_after": datetime(2002, 1, 1)}
BAD_CERTIFICATES = {
    "from an unknown CA": trustme.CA().issue_cert("localhost"),
    "for another name": TRUSTED.issue_cert("other.example"),
    "expired": TRUSTED.issue_cert("localhost", **LONG_AGO),
}


@pytest.fixture
def host(binary, tmp_path, monkeypatch):
    TRUSTED.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    host = Host(binary, str(tmp_path), "--retry-schedule", "1h,1h,1h,1h")
    yield host
    host.kill()


@pytest.mark.parametrize("name", ["localhost", "127.0.0.1"])
def test_the_challenge_and_a_delivery_go_over_tls(host, name):
    with serving(TlsReceiver(name, TRUSTED.issue_cert(name))) as receiver:
        subscriber = Subscriber(host, host.key, "shop", "com.shop.*", receiver.url)
        event_id = host.call("POST", "/api/events", EVENT)["id"]
        headers, body = receiver.next()
        assert Webhook(subscriber.secret).verify(body, headers)["id"] == event_id
        assert wait_until(subscriber.delivered) == {event_id}


@pytest.mark.parametrize("fault", BAD_CERTIFICATES)
def test_a_bad_certificate_gets_no_event_and_is_logged_as_such(host, fault):
    good = TRUSTED.issue_cert("localhost")
    with serving(TlsReceiver("localhost", good)) as receiver:
        subscriber = Subscriber(host, host.key, "shop", "com.shop.*", receiver.url)
        receiver.certificate = BAD_CERTIFICATES[fault]
        event_id = host.call("POST", "/api/events", EVENT)["id"]
        (attempt,) = wait_until(lambda: subscriber.log(f"event_id={event_id}")["attempts"])
        assert (attempt["final_status"], attempt["error_class"]) == ("failed", "tls")
        assert "status_code" not in attempt
        assert receiver.deliveries.empty()

        receiver.certificate = good
        subscriber.redeliver([event_id])
        assert json.loads(receiver.next().body)["id"] == event_id


def test_a_challenge_that_meets_an_unknown_ca_says_so(host):
    with serving(TlsReceiver("localhost", BAD_CERTIFICATES["from an unknown CA"])) as receiver:
        fields = {"source_did": "shop", "event_types": ["com.shop.*"], "delivery_method": "webhook"}
        reply = host.call("POST", "/eep/subscribe", {**fields, "delivery_url": receiver.url})
    assert (reply["status"], reply["reason"]) == ("rejected", "challenge_failed")
    assert reply["message"].startswith("TLS failed with localhost: invalid peer certificate")
