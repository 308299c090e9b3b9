"""A load generator and a webhook receiver, kept bare so that they leave the cores to what is measured."""

import asyncio
import re
import threading
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
_BETWEEN_CONNECTIONS = 0.002


def post(path: str, body: bytes, token: str = "") -> bytes:
    authorization = f"Authorization: Bearer {token}\r\n" if token else ""
    head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{authorization}Content-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


async def _read(reader: asyncio.StreamReader) -> tuple[bytes, bytes]:
    head = await reader.readuntil(b"\r\n\r\n")
    length = _LENGTH.search(head)
    return head, await reader.readexactly(int(length[1])) if length else b""


def send_all(port: int, requests: Sequence[bytes], clients: int) -> None:
    """Send the requests over so many kept-alive connections. Any answer but 2xx is an error."""

    async def client(number: int, queue: Iterator[bytes]) -> None:
        # Connections opened at one instant often all go to one of a server's processes.
        await asyncio.sleep(number * _BETWEEN_CONNECTIONS)
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for request in queue:
            writer.write(request)
            head, body = await _read(reader)
            if head[9:10] != b"2":
                raise RuntimeError(f"{head[:15]!r}: {body[:300]!r}")
        writer.close()

    async def together() -> None:
        queue = iter(requests)
        await asyncio.gather(*(client(n, queue) for n in range(min(clients, len(requests)))))

    asyncio.run(together())


class Arrival(NamedTuple):
    at: float
    body: bytes


class Receiver:
    """Answers after `delay` seconds. Paths under /hang/ are neither answered nor counted."""

    def __init__(self) -> None:
        self.delay = 0.1
        self.arrivals: list[Arrival] = []
        self._loop = asyncio.new_event_loop()
        server = self._loop.run_until_complete(
            asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=4096)
        )
        self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                head, body = await _read(reader)
                if not head.startswith(b"POST /hang/"):
                    self.arrivals.append(Arrival(time.perf_counter(), body))
                    await asyncio.sleep(self.delay)
                    writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()
