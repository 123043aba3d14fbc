"""A webhook endpoint that passes both protocols' challenges, and queues its deliveries."""

import json
import queue
import ssl
from http import HTTPStatus
from typing import NamedTuple

from endpoint import Endpoint, Headers, Reply
from host import PATIENCE_SECONDS


class Delivery(NamedTuple):
    headers: Headers
    body: bytes


class Receiver(Endpoint):
    def __init__(self) -> None:
        super().__init__()
        self.deliveries: queue.Queue[Delivery] = queue.Queue()
        self.verifications: list[Delivery] = []

    def receive(self, headers: Headers, body: bytes) -> Reply:
        message = json.loads(body)
        if message.get("type") == "openwop.webhook.verification":
            self.verifications.append(Delivery(headers, body))
            return HTTPStatus.OK, json.dumps({"challenge": message["challenge"]}).encode()
        self.deliveries.put(Delivery(headers, body))
        return HTTPStatus.OK, b""

    def next(self) -> Delivery:
        return self.deliveries.get(timeout=PATIENCE_SECONDS)


class TlsReceiver(Receiver):
    def __init__(self, name, certificate):
        super().__init__()
        self.url = f"https://{name}:{self.server_port}/in"
        self.certificate = certificate

    def get_request(self):
        """A failed handshake raises an `OSError`, on which the server goes on to the next."""
        connection, address = super().get_request()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.certificate.configure_cert(context)
        return context.wrap_socket(connection, server_side=True), address
