import json
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple


class Server(NamedTuple):
    """A server that a test started on this machine."""

    port: int
    folder: Path | None = None
    pid: int | None = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/"

    def connect(self):
        return closing(HTTPConnection("127.0.0.1", self.port, timeout=120))

    def ask(self, path, body=None):
        """The status and the JSON. A dict is sent as JSON, and a list of bytes as chunks."""
        body = json.dumps(body) if isinstance(body, dict) else body
        with self.connect() as connection:
            connection.request("GET" if body is None else "POST", path, body)
            return read(connection)


def read(connection):
    response = connection.getresponse()
    return response.status, json.load(response)
