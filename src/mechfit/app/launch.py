"""Start the server, and open the browser."""

import asyncio
import contextlib
import secrets
import socket
import threading
import webbrowser
from collections.abc import Sequence
from pathlib import Path

import uvicorn

from mechfit.app.project import Project
from mechfit.app.server import application
from mechfit.app.workbench import Workbench
from mechfit.errors import InputError, within

_LOOPBACK = "127.0.0.1"


def serve(folder: Path, own_models: Sequence[str], port: int, *, browser: bool) -> None:
    """Until Ctrl-C. With the port 0, the system chooses a free one."""
    within("--port", port, 0, 65_535)
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise InputError(f"Cannot use the port {port}: {error.strerror}. Leave --port out.") from None
    # The workers run in the project's folder.
    own = [str(Path(each).absolute()) for each in own_models]
    with listener, contextlib.suppress(KeyboardInterrupt):
        asyncio.run(_serve(Project(folder), own, listener, browser))


class _Server(uvicorn.Server):
    bench: Workbench

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Requests that wait for news or for a worker would hold it up."""
        self.bench.close()
        self.bench.announce()
        await super().shutdown(sockets)


async def _serve(project: Project, own: list[str], listener: socket.socket, browser: bool) -> None:
    bench, token, port = Workbench(project, own), secrets.token_urlsafe(24), listener.getsockname()[1]
    options = {
        "log_config": None,  # or uvicorn would close the process's other log handlers
        "access_log": False,
        "ws": "none",
        "lifespan": "off",
        "proxy_headers": False,
    }
    server = _Server(uvicorn.Config(application(bench, token, port), timeout_graceful_shutdown=2, **options))  # type: ignore[arg-type]
    server.bench = bench
    try:
        await bench.start()
        address = f"http://{_LOOPBACK}:{port}/?token={token}"
        print(
            f"mechfit is at {address}\nYour work is saved in {project.folder}. Press Ctrl-C to stop.",
            flush=True,
        )
        if browser:
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        await server.serve([listener])
    finally:
        bench.close()
