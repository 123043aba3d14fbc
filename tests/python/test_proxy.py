"""Streams through nginx, configured with nothing but `proxy_pass`.

Each frame is awaited before the next is caused. A proxy that buffered would hold it until its
buffer was full or the stream had ended, and the test would time out.
"""

import copy
import shutil
import socket
import subprocess

import pytest
from host import events_in, wait_until

# Apart from `proxy_pass`, this only keeps nginx in the foreground and its files in one directory.
CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    server {{
        listen {address};
        location / {{ proxy_pass {upstream}; }}
    }}
}}
"""


@pytest.fixture
def proxied(host, tmp_path):
    """The host, as its clients reach it through nginx."""
    nginx = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    assert nginx, "this needs nginx; on Debian, apt-get install nginx"
    # While this is bound, the system gives the port to nobody else. nginx may still listen on it.
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        ip, port = reserved.getsockname()
        config = CONFIG.format(address=f"{ip}:{port}", upstream=host.url)
        (tmp_path / "nginx.conf").write_text(config)
        with subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf"]) as process:
            # It writes this file once it listens.
            wait_until(lambda: (tmp_path / "nginx.pid").exists() or process.poll() is not None)
            proxied = copy.copy(host)
            proxied.url = f"http://{ip}:{port}"
            yield proxied
            process.kill()


def test_each_event_comes_before_the_next_is_published(host, proxied):
    def publish():
        return host.call("POST", "/api/events", {"source": "shop", "type": "com.shop.sale"})["id"]

    with proxied.open("GET", "/eep/stream?source=shop") as stream:
        assert stream.headers["Server"].startswith("nginx")
        assert stream.readline().startswith(b": heartbeat")
        events = events_in(stream)
        for _ in range(3):
            last = publish()
            assert next(events)["id"] == last
    missed = publish()
    assert next(proxied.events(f"/eep/stream?last_event_id={last}"))["id"] == missed


def test_a_waiting_runs_events_come_while_its_stream_is_open(host, proxied):
    host.register("ask", b"steps: {a: {type: approval}, b: {type: approval, after: a}}")
    run = proxied.call("POST", "/runs", {"workflowId": "ask"})
    events = proxied.events(run["eventsUrl"])
    for step in "ab":
        asked = next(event for event in events if event["type"] == "interrupt.requested")
        assert asked["nodeId"] == step
        accept = {"resumeValue": {"action": "accept"}}
        proxied.call("POST", f"{run['statusUrl']}/interrupts/{step}", accept)
    assert [event["type"] for event in events][-1] == "run.completed"
