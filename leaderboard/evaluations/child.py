"""The process that opens users' files. It exits after a job that did, and imports no Django."""

import json
import os
import sys
import tempfile
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from leaderboard.evaluations.tasks import attempt
from scoring.errors import InputError
from scoring.summarise import warm_up


def main(parent: Connection, device: str) -> None:
    orders: SimpleQueue[bytes] = SimpleQueue()
    lock = threading.Lock()

    def send(message: dict[str, Any]) -> None:
        with lock:
            parent.send_bytes(json.dumps(message, allow_nan=False).encode())

    def listen() -> None:
        try:
            while True:
                orders.put(parent.recv_bytes())
        finally:
            os._exit(1)  # the parent has gone

    threading.Thread(target=listen, daemon=True).start()
    with suppress(InputError):  # the check of the device says why
        warm_up(device)
    while True:
        order = json.loads(orders.get())
        tempfile.tempdir = order["scratch"]
        outcome = attempt(order, lambda fraction: send({"progress": fraction}))
        unopened = order["task"] == "score" and not outcome.get("result", {}).get("opened", True)
        fresh = unopened or order["task"] == "device"
        send(outcome | {"fresh": fresh})
        if not fresh:
            return


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])), device=sys.argv[2])
