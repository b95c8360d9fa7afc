"""Loads `lstmix serve` with clients that each send one text at a time, on a connection that stays open."""

import asyncio
import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

N_CLIENTS = 32
_SECONDS = 4


def load_server(model: Path, texts: list[str]) -> tuple[float, float]:
    """Requests a second, and the 99th percentile of their seconds. The clients share the server's cores."""
    command = [sys.executable, "-m", "lstmix", "serve", str(model), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = next(int(found[1]) for line in server.stderr if (found := re.search(r":(\d+) ", line)))
            requests = cycle([_request(text) for text in texts])
            asyncio.run(_clients(port, requests, 1))  # Until it is warm.
            times = asyncio.run(_clients(port, requests, _SECONDS))
        finally:
            server.terminate()
    return len(times) / _SECONDS, statistics.quantiles(times, n=100)[-1]


def _request(text: str) -> bytes:
    body = json.dumps({"texts": [text]})
    headers = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return f"POST /predict HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode()


async def _clients(port: int, requests: Iterator[bytes], seconds: float) -> list[float]:
    times = []
    end = time.perf_counter() + seconds

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (started := time.perf_counter()) < end:
            writer.write(next(requests))
            head = await reader.readuntil(b"\r\n\r\n")
            if not head.startswith(b"HTTP/1.1 200"):
                raise RuntimeError(head.decode())
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            times.append(time.perf_counter() - started)
        writer.close()

    await asyncio.gather(*(client() for _ in range(N_CLIENTS)))
    return times
