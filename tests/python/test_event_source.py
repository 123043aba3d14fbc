"""`/eep/stream` in a real browser's `EventSource`."""

from host import Host, wait_until

LISTEN = """url => new Promise(opened => {
    window.seen = [];
    const source = new EventSource(url);
    for (const name of ["message", "user.signUp"]) {
        source.addEventListener(name, event => seen.push(event.lastEventId));
    }
    source.onopen = () => opened();
})"""


def test_a_stream_that_breaks_before_its_first_event_loses_nothing(browser, binary, tmp_path):
    host = Host(binary, str(tmp_path))
    page = browser.new_page()
    try:
        event = {"source": "shop", "type": "user.signUp"}
        host.call("POST", "/api/events", event)
        page.goto(f"{host.url}/health")
        network = page.context.new_cdp_session(page)
        received = []
        network.on("Network.dataReceived", lambda data: received.append(data))
        network.send("Network.enable")
        page.evaluate(LISTEN, f"/eep/stream?source=shop&api_key={host.key}")
        wait_until(lambda: page.evaluate("true") and received)

        # The event is published on another port, while the browser has no host to reconnect to.
        address = host.url.removeprefix("http://")
        host.restart()
        missed = host.call("POST", "/api/events", event)["id"]
        host.command[host.command.index("--listen") + 1] = address
        host.restart()
        assert wait_until(lambda: page.evaluate("seen")) == [missed]
    finally:
        page.close()
        host.kill()
