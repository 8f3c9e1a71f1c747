"""Start the server, and open the browser."""

import asyncio
import contextlib
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable, Sequence
from pathlib import Path

import uvicorn

from mechfit import InputError
from mechfit.app.project import Project
from mechfit.app.server import application
from mechfit.app.workbench import Workbench

_LOOPBACK = "127.0.0.1"
_HIGHEST_PORT = 65_535


def serve(
    folder: Path, own_models: Sequence[str], port: int, *, browser: bool, prepare: Callable[[], None]
) -> None:
    """Until Ctrl-C. With the port 0, the system chooses a free one. Each worker calls `prepare` first."""
    if not 0 <= port <= _HIGHEST_PORT:
        raise InputError(f"There is no port {port}. Give one up to {_HIGHEST_PORT:,}, or none.")
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise InputError(f"Cannot use the port {port}: {error.strerror}. Give another, or none.") from None
    # The workers run in the project's folder.
    own = [str(Path(each).absolute()) for each in own_models]
    with listener, contextlib.suppress(KeyboardInterrupt):
        asyncio.run(_serve(Workbench(Project(folder), own, prepare), listener, browser))


class _Server(uvicorn.Server):
    def __init__(self, bench: Workbench, token: str, port: int) -> None:
        config = uvicorn.Config(
            application(bench, token, port),
            timeout_graceful_shutdown=2,
            log_config=None,  # or uvicorn would close the process's other log handlers
            access_log=False,
            ws="none",
            lifespan="off",
            proxy_headers=False,
        )
        super().__init__(config)
        self.bench = bench

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Requests that wait for news or for a worker would hold it up."""
        self.bench.close()
        self.bench.announce()
        await super().shutdown(sockets)


async def _serve(bench: Workbench, listener: socket.socket, browser: bool) -> None:
    token = secrets.token_urlsafe(24)
    port = listener.getsockname()[1]
    server = _Server(bench, token, port)
    try:
        await bench.start()
        address = f"http://{_LOOPBACK}:{port}/?token={token}"
        print(f"mechfit is at {address}")
        print(f"Your work is saved in {bench.project.folder}. Press Ctrl-C to stop.", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        await server.serve([listener])
    finally:
        bench.close()
