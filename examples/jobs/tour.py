"""Takes each of the three jobs from its start to its end.

It starts its own host and stand-in services, on free loopback ports and a temporary database.
"""

import base64
import hmac
import json
import secrets
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))

from host import PATIENCE_SECONDS, Host, binary_from_arguments, serving
from services import Services, post

HOOK_KEY = secrets.token_bytes(32)


def path_of(run_id: str) -> str:
    return f"/runs/{run_id.replace('/', '~2F')}"


def ending(host: Host, run_id: str) -> Any:
    *_, last = host.events(f"{path_of(run_id)}/events")
    return last


def ask_for_refund(host: Host, order: str) -> str:
    """Calls the webhook as the help desk would, signed by the rules of Standard Webhooks."""
    body = {"type": "refund.requested", "order_id": order}
    delivery, now = f"msg_{order}", str(int(time.time()))
    mac = hmac.digest(HOOK_KEY, f"{delivery}.{now}.{json.dumps(body)}".encode(), "sha256")
    signature = f"v1,{base64.b64encode(mac).decode()}"
    headers = {"webhook-id": delivery, "webhook-timestamp": now, "webhook-signature": signature}
    return str(post(f"{host.url}/hooks/default/refund_request/help_desk", body, headers)["runId"])


def refund(host: Host, services: Services) -> None:
    print("1. The help desk asks for a refund of 250.")
    run = ask_for_refund(host, "1001")
    message, link = services.chat.get(timeout=PATIENCE_SECONDS).split(": ")
    print(f"   chat: {message}. Finance accepts, by the link.")
    post(link, {"resumeValue": {"action": "accept"}})
    print(f"   {ending(host, run)['type']}")

    print("2. It asks for one of 40, to an account that is closed.")
    last = ending(host, ask_for_refund(host, "1002"))
    print(f"   chat: {services.chat.get(timeout=PATIENCE_SECONDS)}")
    print(f"   {last['type']}")


def draft_and_review(host: Host) -> None:
    print("3. A customer asks where the kettle is.")
    inputs = {"customer": "ann@example.com", "question": "Where is my kettle?"}
    run = host.call("POST", "/runs", {"workflowId": "draft_and_review", "inputs": inputs})
    decisions: list[dict[str, object]] = [
        {"action": "refine", "refineFeedback": {"scope": "whole", "text": "Say sorry."}},
        {"action": "edit-accept", "editedArtifactData": "We are sorry, Ann! It ships today."},
    ]
    pieces = []
    for event in host.events(f"{run['eventsUrl']}?streamMode=updates,messages"):
        if event["type"] == "output.chunk":
            pieces.append(event["payload"]["chunk"])
        elif event["type"] == "interrupt.requested":
            decision = decisions.pop(0)
            print(f"   streamed: {''.join(pieces)}\n   reviewer: {decision['action']}")
            pieces.clear()
            host.call("POST", f"{run['statusUrl']}/interrupts/review", {"resumeValue": decision})


def nightly_sync(host: Host, services: Services) -> None:
    print("4. Start a sync by hand, rather than wait for 02:30.")
    inputs = {"day": "2030-01-31"}
    run = host.call("POST", "/runs", {"workflowId": "nightly_sync", "inputs": inputs})
    print(f"   {ending(host, run['runId'])['type']}, and the mirror has {len(services.mirror)}")
    [event] = host.call("GET", "/eep/events?source=crm")["events"]
    print(f"   {event['type']}: {json.dumps(event['data'])}")


def main() -> None:
    binary = binary_from_arguments(__doc__)
    with tempfile.TemporaryDirectory() as directory, serving(Services()) as services:
        host = Host(binary, directory)
        try:
            hook = f"whsec_{base64.b64encode(HOOK_KEY).decode()}"
            host.set_all("vars", services.addresses())
            host.set_all("secrets", {**services.secrets(), "HELP_DESK_HOOK": hook})
            for file in Path(__file__).parent.glob("*.yaml"):
                host.register(file.stem, file.read_bytes())
            refund(host, services)
            draft_and_review(host)
            nightly_sync(host, services)
        finally:
            host.kill()


if __name__ == "__main__":
    main()
