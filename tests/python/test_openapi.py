"""The OpenAPI document against a running host, with requests that schemathesis makes from it.

No reply may be a 5xx, or differ from the document in its status, media type, headers or body.
Before it is sent, each request is made unable to lead the host anywhere but to the receiver.
"""

import json
import os
import zlib
from pathlib import Path

import pytest
import requests
import schemathesis
from host import PATIENCE_SECONDS, Host, serving
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis.configuration import set_hypothesis_home_dir
from receiver import Receiver
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
    status_code_conformance,
)

set_hypothesis_home_dir(Path(__file__).parents[2] / "target" / "hypothesis")

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_headers_conformance,
]

SEED = int(os.environ.get("OPENAPI_SEED", 1))
BOUNDS = settings(
    max_examples=int(os.environ.get("OPENAPI_EXAMPLES", 10)),
    phases=[Phase.generate],
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

PAID = "com.shop.order.paid"
URL_FIELDS = {"url", "delivery_url"}
STEPS_WITHOUT_CALLS = ["approval", "fail", "noop", "set", "sleep"]


@pytest.fixture(scope="module")
def receiver():
    with serving(Receiver()) as receiver:
        yield receiver


@pytest.fixture(scope="module")
def host(binary, tmp_path_factory):
    host = Host(binary, str(tmp_path_factory.mktemp("host")), "--db", ":memory:")
    yield host
    host.kill()


@pytest.fixture(scope="module")
def document(host):
    config = schemathesis.Config.from_dict({"base-url": host.url})
    schema = schemathesis.openapi.from_dict(host.call("GET", "/openapi.json"), config=config)
    schema.validate()
    return schema


class Resources:
    """What requests can name. Each operation gets its own, since it may use them up."""

    def __init__(self, host, receiver):
        self.host, self.receiver, self.made = host, receiver, {}
        hook = {"type": "webhook", "verify": "none"}
        hook["methods"] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
        tell = {"type": "http", "url": receiver.url, "json": {"to": "{{ callback_url('paid') }}"}}
        gate = {"type": "approval", "title": "Go on?"}
        self.workflows = {
            "quick": {"triggers": {"in": hook}, "steps": {"only": {"type": "noop"}}},
            "failing": {"steps": {"stop": {"type": "fail"}}},
            "asleep": {"steps": {"nap": {"type": "sleep", "for": "1h"}}},
            "gate": {"steps": {"gate": gate}},
            "callback": {"steps": {"tell": tell, "paid": {"type": "wait_for_event"}}},
        }

    def get(self, operation, name):
        """A real value for the parameter or member of this name, or None."""
        if (operation, name) not in self.made:
            self.made[operation, name] = self.make(operation, name)
        return self.made[operation, name]

    def make(self, operation, name):
        call = self.host.call
        match name:
            case "tenant":
                return "default"
            case "trigger":
                return "in"
            case "nodeId":
                return "gate"
            case "workflowId":
                return self.register("quick")
            case "runId" | "against":
                return self.run_for(operation).replace("/", "~2F")
            case "runIds":
                return [self.start("asleep"), self.start("quick")]
            case "token":
                self.start("gate")
                return call("GET", "/api/approvals")["approvals"][0]["token"]
            case "callbackToken":
                self.start("callback")
                while "to" not in (sent := json.loads(self.receiver.next().body)):
                    pass
                return sent["to"].rsplit("/", 1)[1]
            case "entity" | "did" | "source" | "source_did":
                self.publish()
                return "shop"
            case "since" | "until" | "event_id" | "last_event_id":
                return self.publish()
            case "event_ids":
                return [self.publish()]
            case "subscriptionId":
                fields = {"source": "shop", "types": [PAID], "url": self.receiver.url}
                made = call("POST", "/api/subscriptions", fields)["id"]
                call("POST", f"/api/subscriptions/{made}/test")
                if "esume" in operation:
                    call("POST", f"/api/subscriptions/{made}/pause")
                return made
            case "webhookId":
                fields = {"url": self.receiver.url, "events": ["run.paused"]}
                fields["secret"] = "whsec_" + "A" * 32
                fields["signatureAlgorithms"] = ["v1", "standard-webhooks-1"]
                return call("POST", "/webhooks", fields)["webhookId"].replace("/", "~2F")
            case "fileId":
                return json.load(self.host.open("POST", "/api/files", b"\xff"))["file"]
            case "keyId":
                return call("POST", "/api/keys", {"role": "viewer"})["id"]
            case "secretName":
                self.host.open("PUT", "/api/secrets/TOKEN", b'{"value": "hush"}').close()
                return "TOKEN"
            case "varName":
                self.host.open("PUT", "/api/vars/SHOP", b'{"value": "shop"}').close()
                return "SHOP"
            case "hosts":
                return ["*.shop.test"]
            case "resumeValue":
                return {"action": "ask", "question": "Why?"}
            case "owner":
                return "admin"
        return None

    def run_for(self, operation):
        workflow = {
            "cancelRun": "asleep",
            "pauseRun": "asleep",
            "resumeRun": "asleep",
            "resolveInterruptByRun": "gate",
        }.get(operation, "failing")
        run = self.start(workflow)
        if operation == "resumeRun":
            self.host.call("POST", f"/runs/{run.replace('/', '~2F')}:pause")
        return run

    def register(self, workflow):
        self.host.register(workflow, json.dumps(self.workflows[workflow]).encode())
        return workflow

    def start(self, workflow):
        return self.host.call("POST", "/runs", {"workflowId": self.register(workflow)})["runId"]

    def publish(self):
        return self.host.call("POST", "/api/events", {"source": "shop", "type": PAID})["id"]


@pytest.fixture(scope="module")
def resources(host, receiver):
    return Resources(host, receiver)


def name_real_resources(case, operation, resources):
    """Has three in four requests name real things, so that they get past the `404`."""
    generated = repr((case.path_parameters, case.query, case.body, case.headers))
    if zlib.crc32(generated.encode(errors="replace")) % 4 == 0:
        return
    for members in case.path_parameters, case.query, case.body:
        for name in list(members) if isinstance(members, dict) else []:
            if (real := resources.get(operation, name)) is not None:
                members[name] = real


def confined(body, url, is_workflow):
    """The body with `url` for every URL, and in a workflow no step that calls out."""
    if isinstance(body, list):
        return [confined(item, url, is_workflow) for item in body]
    if not isinstance(body, dict):
        return body
    members = {name: confined(value, url, is_workflow) for name, value in body.items()}
    for name, value in body.items():
        if name in URL_FIELDS and isinstance(value, str):
            members[name] = url
        elif is_workflow and name in ("type", "typeId") and value not in STEPS_WITHOUT_CALLS:
            members[name] = "noop"
    return members


def confine(case, operation, url):
    if isinstance(case.body, str | bytes) and ":" in repr(case.body):
        # The host might read it as JSON or YAML, with members that `confined` has not seen.
        case.body = ""
    case.body = confined(case.body, url, operation == "putWorkflow")


def test_no_generated_body_can_name_another_address_or_a_step_that_calls_out():
    body = {"url": "a", "steps": [{"type": "ai", "then": {"typeId": "x", "delivery_url": "b"}}]}
    assert confined(body, "ours", is_workflow=True) == {
        "url": "ours",
        "steps": [{"type": "noop", "then": {"typeId": "noop", "delivery_url": "ours"}}],
    }


def test_every_url_that_a_request_can_carry_is_known(document):
    def url_members(node):
        if isinstance(node, dict):
            for name, member in node.items():
                if member == {"$ref": "#/components/schemas/Url"}:
                    yield name
                yield from url_members(member)

    assert set(url_members(document.raw_schema)) == URL_FIELDS


@pytest.fixture
def send(host, receiver, resources):
    """Sends a generated request, checks the reply, and returns its status."""

    def call(case, method):
        case.method, headers = method, {"Authorization": f"Bearer {host.key}"}
        return case.call(
            session=session, headers=headers, timeout=PATIENCE_SECONDS, allow_redirects=False
        )

    def send(case):
        operation, method = case.operation.definition.raw["operationId"], case.method
        name_real_resources(case, operation, resources)
        confine(case, operation, receiver.url)
        # Once it is open, that stream never ends.
        if operation == "eepStreamEvents" and call(case, "HEAD").status_code == 200:
            return 200
        response = call(case, method)
        body_checks = [] if method.upper() == "HEAD" else [response_schema_conformance]
        case.validate_response(response, checks=CHECKS + body_checks)
        return response.status_code

    with requests.Session() as session:
        session.trust_env = False
        yield send


def statuses_from(operation, send):
    """Of requests that fit the document, and of ones that break it if there is a rule to break."""
    statuses, modes = set(), [GenerationMode.POSITIVE]
    if len(operation.query) > 0 or len(operation.body) > 0:
        modes.append(GenerationMode.NEGATIVE)
    for mode in modes:

        @seed(SEED)
        @BOUNDS
        @given(operation.as_strategy(generation_mode=mode))
        def probe(case):
            statuses.add(send(case))

        probe()
    return statuses


def test_the_host_answers_as_its_document_says(document, send, subtests):
    for operation in (found.ok() for found in document.get_all_operations()):
        with subtests.test(operation.label):
            assert statuses_from(operation, send) - {401, 404}, "no request reached anything"
