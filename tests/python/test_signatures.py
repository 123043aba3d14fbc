"""Real deliveries, verified by other people's libraries with the secret as it was given."""

import base64
import json

import pytest
from eep_signer import verify_eep_webhook
from openwop_client import (
    CreateRunRequest,
    RegisterWebhookRequest,
    RotateWebhookSecretRequest,
    read_webhook_headers,
    verify_webhook_signature,
)
from receiver import Delivery
from standardwebhooks import Webhook, WebhookVerificationError
from subscriber import Subscriber

# A verifier that parsed and wrote this again would get other bytes.
DATA = '{"z":123456789012345678901234567890,"a":1.10,"text":"é 日本 🙂 \\u0000\\n"}'
FIRST, SECOND, THIRD = (f"whsec_{base64.b64encode(bytes([n]) * 32).decode()}" for n in range(3))


def by_standardwebhooks(secret, delivery):
    try:
        return Webhook(secret).verify(delivery.body, delivery.headers) == json.loads(delivery.body)
    except WebhookVerificationError:
        return False


def by_eep_signer(secret, delivery):
    return verify_eep_webhook(delivery.body.decode(), delivery.headers, secret)


def by_openwop_client(secret, delivery):
    read = read_webhook_headers(delivery.headers)
    return verify_webhook_signature(
        secret, read.signature, read.timestamp, delivery.body, algorithm_header=read.algorithm
    ).valid


def accepted(verify, delivery, secrets):
    """Those of the secrets that the delivery passes with. None passes once its body is changed."""
    forged = Delivery(delivery.headers, delivery.body + b" ")
    assert not any(verify(secret, forged) for secret in secrets)
    return [secret for secret in secrets if verify(secret, delivery)]


@pytest.fixture
def subscriber(host, receiver):
    return Subscriber(host, host.key, "shop", "com.shop.*", receiver.url)


@pytest.fixture
def deliver_event(host, receiver):
    def deliver():
        event = f'{{"source": "shop", "type": "com.shop.sale.made", "data": {DATA}}}'
        host.open("POST", "/api/events", event.encode()).close()
        return receiver.next()

    return deliver


@pytest.fixture
def deliver_run(client, receiver):
    def deliver():
        run_id = client.runs_create(CreateRunRequest(workflowId="nap", tags=["é 🙂"])).runId
        delivery = receiver.next()
        assert json.loads(delivery.body)["runId"] == run_id
        return delivery

    return deliver


eep_verifiers = pytest.mark.parametrize("verify", [by_standardwebhooks, by_eep_signer])


@eep_verifiers
def test_an_event_a_test_event_and_a_redelivery_pass_with_their_secret_alone(
    verify, subscriber, receiver, deliver_event
):
    event = deliver_event()
    assert DATA.encode() in event.body
    subscriber.call("POST", f"{subscriber.path}/test")
    test_event = receiver.next()
    subscriber.redeliver([json.loads(event.body)["id"]])
    for delivery in [event, test_event, receiver.next()]:
        assert accepted(verify, delivery, [subscriber.secret, FIRST]) == [subscriber.secret]


@eep_verifiers
def test_both_secrets_pass_during_an_overlap_and_then_the_new_one(
    verify, subscriber, deliver_event
):
    def rotate(**fields):
        return subscriber.call("POST", f"{subscriber.path}/rotate-secret", fields)[
            "delivery_secret"
        ]

    secrets = [FIRST, subscriber.secret, rotate()]
    assert accepted(verify, deliver_event(), secrets) == secrets[1:]
    secrets.append(rotate(overlap_seconds=0))
    assert accepted(verify, deliver_event(), secrets) == secrets[3:]


def test_the_official_client_registers_verifies_and_unregisters(client, receiver, deliver_run):
    webhook = client.webhooks_register(RegisterWebhookRequest(receiver.url, ["run.started"]))
    assert accepted(by_openwop_client, deliver_run(), [webhook.secret, FIRST]) == [webhook.secret]
    assert client.webhooks_dead_letters(webhook.subscriptionId).deliveries == []
    client.webhooks_unregister(webhook.subscriptionId)


def test_both_openwop_schemes_pass_through_two_rotations(host, client, receiver, deliver_run):
    secrets = [FIRST, SECOND, THIRD]
    request = {
        "url": receiver.url,
        "events": ["run.started"],
        "secret": FIRST,
        "signatureAlgorithms": ["v1", "standard-webhooks-1"],
    }
    webhook_id = host.call("POST", "/webhooks", request)["webhookId"]
    (verification,) = receiver.verifications
    assert accepted(by_standardwebhooks, verification, secrets) == [FIRST]

    for new, by_v1, by_standard in [
        (None, [FIRST], [FIRST]),
        (SECOND, [FIRST], [FIRST, SECOND]),
        (THIRD, [SECOND], [SECOND, THIRD]),
    ]:
        if new:
            client.webhooks_rotate_secret(webhook_id, RotateWebhookSecretRequest(secret=new))
        delivery = deliver_run()
        assert accepted(by_openwop_client, delivery, secrets) == by_v1
        assert accepted(by_standardwebhooks, delivery, secrets) == by_standard
