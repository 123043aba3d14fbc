"""Steps, model calls and webhooks, to a server that speaks only HTTP/2 and through a proxy."""

import base64
import json
import select
import socket
import ssl
import subprocess
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest
import trustme
from host import PATIENCE_SECONDS, Host, serving
from nginx import nginx
from subscriber import Subscriber

CA = trustme.CA()
ANSWER = {"choices": [{"index": 0, "delta": {"content": "Hello"}, "finish_reason": "stop"}]}
ONLY_HTTP2 = """
    ssl_certificate server.pem;
    ssl_certificate_key server.pem;
    if ($server_protocol != "HTTP/2.0") { return 505; }
    location /echo { default_type text/plain; return 200 "$host $http_proxy_authorization"; }
    location /v1 { default_type text/event-stream; return 200 'data: %s\\n\\ndata: [DONE]\\n\\n'; }
    location /in { proxy_pass %s; }
"""
GET = """
steps: {get: {type: http, url: "%s", retry: {attempts: 1}}}
outputs: {body: "{{ steps.get.body }}"}
"""
ASK = """
steps: {ask: {type: ai, model: any, prompt: Hi, base_url: "%s/v1", api_key: none}}
outputs: {content: "{{ steps.ask.content }}"}
"""


def tls_context(*protocols):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    CA.issue_cert("localhost").configure_cert(context)
    context.set_alpn_protocols(protocols)
    return context


class Proxy(ThreadingHTTPServer):
    """Tunnels to loopback for the user `ann`, and keeps what it was asked for."""

    def __init__(self, scheme="http"):
        super().__init__(("127.0.0.1", 0), Tunnel)
        if scheme == "https":
            self.socket = tls_context("http/1.1").wrap_socket(self.socket, server_side=True)
        self.url = f"{scheme}://ann:p%40ss@localhost:{self.server_port}"
        self.targets = []


class Tunnel(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        if self.headers["Proxy-Authorization"] != f"Basic {base64.b64encode(b'ann:p@ss').decode()}":
            self.send_error(HTTPStatus.PROXY_AUTHENTICATION_REQUIRED)
            return
        self.server.targets.append(self.path)
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as server:
            self.send_response(HTTPStatus.OK)
            self.end_headers()
            other = {server: self.connection, self.connection: server}
            while data := (ready := select.select(other, [], [])[0][0]).recv(1 << 16):
                other[ready].sendall(data)


@pytest.fixture(autouse=True)
def trust(tmp_path, monkeypatch):
    CA.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))


@pytest.fixture
def port(tmp_path, receiver):
    """That of a TLS server which refuses every request but those in HTTP/2."""
    identity = CA.issue_cert("localhost").private_key_and_cert_chain_pem
    identity.write_to_path(tmp_path / "server.pem")
    with nginx(tmp_path, ONLY_HTTP2 % (json.dumps(ANSWER), receiver.url), "ssl http2") as port:
        yield port


@pytest.fixture
def run(binary, tmp_path):
    """Runs a workflow, and returns its outputs, or else its error."""

    def run(source, *flags, allowed="127.0.0.1,::1"):
        (tmp_path / "flow.yaml").write_text(source)
        command = [binary, "run", tmp_path / "flow.yaml", "--allow-egress", allowed, *flags]
        ended = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
        return json.loads(ended.stdout) if ended.returncode == 0 else ended.stderr

    return run


def test_a_step_and_a_model_call_speak_http2(run, port):
    assert run(GET % f"https://localhost:{port}/echo") == {"body": "localhost "}
    assert run(ASK % f"https://localhost:{port}") == {"content": "Hello"}


def test_a_step_speaks_http2_without_tls_to_a_server_that_answers_in_it(run, tmp_path):
    with nginx(tmp_path, "return 200 $server_protocol;", "http2") as port:
        assert run(GET % f"http://127.0.0.1:{port}") == {"body": "HTTP/2.0"}


def test_a_server_that_chooses_http2_may_ask_for_http1_after_all(run):
    class Handler(StreamRequestHandler):
        def handle(self):
            if self.connection.selected_alpn_protocol() == "h2":
                self.rfile.read(24)
                # Read frames up to the request's HEADERS.
                while (header := self.rfile.read(9))[3] != 1:
                    self.rfile.read(int.from_bytes(header[:3]))
                settings, http_1_1_required = "000000040000000000", "0000040300000000010000000d"
                self.wfile.write(bytes.fromhex(settings + http_1_1_required))
            else:
                self.rfile.readline()
                self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
            self.rfile.read()

    server = ThreadingTCPServer(("127.0.0.1", 0), Handler)
    server.socket = tls_context("h2", "http/1.1").wrap_socket(server.socket, server_side=True)
    with serving(server):
        assert run(GET % f"https://localhost:{server.server_address[1]}") == {"body": "ok"}


@pytest.mark.parametrize("is_proxied", [False, True])
def test_a_webhook_is_delivered_in_http2(binary, tmp_path, receiver, port, is_proxied):
    with serving(Proxy()) as proxy:
        host = Host(binary, str(tmp_path), *["--proxy", proxy.url] * is_proxied)
        try:
            Subscriber(host, host.key, "shop", "com.shop.*", f"https://localhost:{port}/in")
            event = host.call("POST", "/api/events", {"source": "shop", "type": "com.shop.sale"})
            assert json.loads(receiver.next().body)["id"] == event["id"]
        finally:
            host.kill()
    assert set(proxy.targets) == ({f"127.0.0.1:{port}"} if is_proxied else set())


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_proxy_is_asked_for_an_address_unless_it_is_told_otherwise(
    run, port, scheme, monkeypatch
):
    with serving(Proxy(scheme)) as proxy:
        monkeypatch.setenv("THROUGHLINE_PROXY", proxy.url)
        for flags in [[], ["--proxy-resolves", "localhost"], ["--no-proxy", "a.test,localhost"]]:
            assert run(GET % f"https://localhost:{port}/echo", *flags) == {"body": "localhost "}
    assert proxy.targets == [f"127.0.0.1:{port}", f"localhost:{port}"]


def test_the_guard_and_the_certificate_still_decide(run, port):
    with serving(Proxy()) as proxy:
        step = GET % f"https://127.0.0.1:{port}/echo"
        assert "refused to call" in run(step, "--proxy", proxy.url, allowed="127.0.0.2")
        assert proxy.targets == []
        assert "invalid peer certificate" in run(step, "--proxy", proxy.url)


def test_the_proxys_password_is_never_shown(run, port, binary, monkeypatch):
    with serving(Proxy()) as proxy:
        wrong = proxy.url.replace("p%40ss", "hunter2")
        for url, cause in [(wrong, "the proxy answered 407"), (f"{wrong}x", "must be a URL")]:
            error = run(GET % f"https://localhost:{port}/echo", "--proxy", url)
            assert cause in error
            assert "hunter2" not in error
    monkeypatch.setenv("THROUGHLINE_PROXY", wrong)
    assert b"hunter2" not in subprocess.check_output([binary, "serve", "--help"])
