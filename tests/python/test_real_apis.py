"""Calls to servers that are built from the libraries which real APIs use."""

import json
import threading
from types import SimpleNamespace
from urllib.parse import parse_qsl

import pytest
import stripe
from oauthlib.oauth2 import RequestValidator, Server
from senders import host_on
from werkzeug import Request, Response
from werkzeug.serving import make_server


@pytest.fixture(scope="module")
def host(binary, tmp_path_factory):
    with host_on("sqlite", binary, tmp_path_factory.mktemp("apis")) as host:
        yield host


@pytest.fixture
def serve():
    servers = []

    def serve(answer):
        server = make_server("127.0.0.1", 0, Request.application(answer))
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        servers.append(server)
        return f"http://127.0.0.1:{server.port}"

    yield serve
    for server in servers:
        server.shutdown()


def run(host, steps):
    host.register("calls", json.dumps({"steps": steps}).encode())
    ended = host.call("POST", "/api/workflows/calls/run", {})
    assert ended["status"] == "completed", ended
    return ended["outputs"]


def test_a_form_has_the_fields_that_stripes_sdk_sends(host, serve):
    forms = []

    def record(request):
        forms.append(sorted(parse_qsl(request.get_data(as_text=True))))
        return Response("{}", mimetype="application/json")

    url = serve(record)
    fields = {
        "mode": "payment",
        "metadata": {"order": "7", "for": "Müller & Söhne"},
        "automatic_tax": {"enabled": True},
        "line_items": [{"price": "p", "quantity": 2}, {"price_data": {"unit_amount": 1990}}],
    }
    client = stripe.StripeClient("sk_test_1", base_addresses={"api": url})
    client.v1.checkout.sessions.create(fields)
    run(host, {"call": {"type": "http", "url": url, "form": fields}})
    assert forms[0] == forms[1] and ("metadata[order]", "7") in forms[1]


def test_werkzeug_reads_a_downloaded_file_from_a_multipart_body(host, serve):
    pdf = b"%PDF-1.7\r\n--\r\n" + bytes(range(256)) * 2000

    def answer(request):
        if request.method == "GET":
            response = Response(pdf, mimetype="application/pdf")
            response.headers["Content-Disposition"] = "attachment; filename*=UTF-8''M%C3%BCller.pdf"
            return response
        file = request.files["document"]
        seen = [request.form["meta[n]"], file.filename, file.mimetype, file.read() == pdf]
        return Response(json.dumps(seen), mimetype="application/json")

    get = {"type": "http", "url": serve(answer)}
    parts = {"meta": {"n": "é"}, "document": "{{ steps.get.body }}"}
    outputs = run(host, {"get": get, "post": {**get, "after": "get", "multipart": parts}})
    assert outputs["body"] == ["é", "Müller.pdf", "application/pdf", True]


class Provider(RequestValidator):
    """One client, of whose tokens only the latest are valid."""

    def __init__(self):
        self.tokens = [{"access_token": None, "refresh_token": "the-first-refresh-token"}]

    def authenticate_client(self, request):
        request.client = SimpleNamespace(client_id="app")
        return request.headers.get("Authorization") == "Basic YXBwOnRoZS1zZWNyZXQ="

    def validate_grant_type(self, client_id, grant_type, client, request):
        return True

    def validate_scopes(self, client_id, scopes, client, request):
        return scopes == ["read", "write"]

    def get_original_scopes(self, refresh_token, request):
        return ["read", "write"]

    def validate_refresh_token(self, refresh_token, client, request):
        return refresh_token == self.tokens[-1]["refresh_token"]

    def save_bearer_token(self, token, request):
        self.tokens.append(token)

    def validate_bearer_token(self, token, scopes, request):
        return token == self.tokens[-1]["access_token"]


@pytest.mark.parametrize("grant", [{}, {"refresh_token": "{{ secrets.REFRESH }}"}])
def test_oauthlib_issues_and_renews_a_token(host, serve, grant):
    provider = Provider()
    server = Server(provider)

    def answer(request):
        parts = request.url, request.method, request.get_data(as_text=True), dict(request.headers)
        if request.path == "/token":
            headers, body, status = server.create_token_response(*parts)
            return Response(body, status, headers)
        return Response(status=204 if server.verify_request(*parts)[0] else 401)

    url = serve(answer)
    host.set_all("secrets", {"SECRET": "the-secret", "REFRESH": "the-first-refresh-token"})
    client = {"client_id": "app", "client_secret": "{{ secrets.SECRET }}"}
    oauth2 = {"token_url": f"{url}/token", "scopes": ["read", "write"], **client, **grant}
    steps = {"call": {"type": "http", "url": url, "auth": {"oauth2": oauth2}}}
    for issued in 1, 2, 3:
        assert [run(host, steps)["status"] for _ in range(2)] == [204, 204]
        assert len(provider.tokens) == 1 + issued
        provider.tokens[-1]["access_token"] = "revoked"
