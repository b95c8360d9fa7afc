"""`lstmix serve`: a model behind HTTP."""

import errno
import ipaddress
import os
import socket
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Annotated

import typer

from lstmix.cli.device_option import Device
from lstmix.core.errors import LstmixError, extra_needed
from lstmix.core.files import explained
from lstmix.core.messages import quoted
from lstmix.core.terminal import err, warn


def serve(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model folder, or an export.")],
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. The default serves only this machine.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535, metavar="N", help="0 takes a free port.")] = 8000,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A name by which clients reach the server, as through a proxy."),
    ] = None,
    log: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Add a line of JSON for each request, without its text."),
    ] = None,
    device: Device = "auto",
) -> None:
    """Answer predictions over HTTP, with a page on which to try the model."""
    with extra_needed("serve"):
        from lstmix.server.app import create_app, run
    from lstmix.model.folder import load_model

    with _listen(host, port) as listener, _open_log(log) if log else nullcontext() as lines:
        classifier = load_model(model, device)
        warn(*classifier.speed_warnings)
        address, port = listener.getsockname()[:2]
        is_local = ipaddress.ip_address(address).is_loopback
        # The network may know this machine by any name.
        hosts = [host, *(allow_host or [])] if is_local or allow_host else None
        app = create_app(classifier, model.resolve().name, log=lines, hosts=hosts)
        if not is_local:
            warn("Whoever can reach this machine can use the model: the server asks for no password.")
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        err.print(f"Serving {model} at {url} (Ctrl-C stops it).")
        run(app, listener)


def _open_log(path: Path) -> IO[str]:
    with explained(path):
        return path.open("a", encoding="utf-8")


def _listen(host: str, port: int) -> socket.socket:
    """Uvicorn would find a port in use only after the model is loaded, and then exit in its own way."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        listener = socket.create_server(address, family=family)
    except (socket.gaierror, UnicodeError):
        raise LstmixError(
            f"There is no host {quoted(host)}. Give --host an address of this machine."
        ) from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise LstmixError(f"Port {port} of {host} is in use. Choose another with --port.") from None
        cause = os.strerror(error.errno) if error.errno else error
        raise LstmixError(
            f"Cannot listen on port {port} of {host}: {cause}. Check --host and --port."
        ) from None
    # asyncio sets this only on sockets of its own making. Without it, a reused connection waits for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
