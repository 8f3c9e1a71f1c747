"""The addresses that the page calls."""

import asyncio
import contextlib
import importlib.util
import io
import secrets
import zipfile
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from mechfit.app import pages
from mechfit.app.changes import Change, Text
from mechfit.app.drops import LARGEST_FILE, MOST_FILES, Drop
from mechfit.app.guard import Guard
from mechfit.app.project import COMPARED, RESULTS, STUDY
from mechfit.app.workbench import Workbench
from mechfit.errors import InputError
from mechfit.runtime import output

_LARGEST_REQUEST = 1_000_000  # bytes, but for a file
_LONGEST_WAIT = 20  # seconds for which a page's request for news stays open
_SCRIPTS = {each.name: each for each in Path(__file__).with_name("static").glob("*.js")}
_POLICY = (
    "default-src 'none'; script-src 'self' 'nonce-{}'; style-src 'unsafe-inline'; img-src data: blob:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'"
)


class Order(msgspec.Struct, forbid_unknown_fields=True):
    do: Literal["change", "undo", "redo", "fit", "cancel", "compare", "add", "example"]
    revision: int = -1  # of the project, as the page last saw it
    changes: Annotated[list[Change], msgspec.Meta(max_length=2000)] = []
    name: Text = ""  # of the drop, or of the example's model


class _Routes:
    def __init__(self, bench: Workbench, token: str) -> None:
        self.bench, self.token, self.drops = bench, token, dict[str, Drop]()

    async def page(self, _: Request) -> Response:
        nonce, limits = secrets.token_urlsafe(), {"file": LARGEST_FILE, "count": MOST_FILES}
        imports = {f"/static/{name}": f"/static/{name}?token={self.token}" for name in _SCRIPTS}
        text = pages.frame(
            title=self.bench.project.folder.name,
            token=self.token,
            nonce=nonce,
            imports=imports,
            limits=limits,
        )
        return HTMLResponse(text, headers={"content-security-policy": _POLICY.format(nonce)})

    async def script(self, request: Request) -> Response:
        if (name := request.path_params["name"]) == "plotly.js" and (
            spec := importlib.util.find_spec("plotly")
        ):
            path = Path(str(spec.origin)).parent / "package_data/plotly.min.js"
        elif not (path := _SCRIPTS.get(name)):  # type: ignore[assignment]
            raise HTTPException(404)
        return FileResponse(path, media_type="text/javascript")

    async def view(self, request: Request) -> Response:
        bench, since = self.bench, request.query_params.get("since", "")
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(bench.news_since(int(since) if since.isdecimal() else -1), _LONGEST_WAIT)
        html = pages.view(bench, request.query_params, self.token)
        return JSONResponse({"tick": bench.tick, "revision": bench.project.revision, "html": html})

    def _drop(self, name: str) -> Drop:
        return self.drops.setdefault(name, Drop(self.bench.project.folder, name))

    async def file(self, request: Request) -> Response:
        await self._drop(request.query_params.get("drop", "")).receive(
            request.query_params.get("path", ""), request.stream()
        )
        return JSONResponse({})

    async def order(self, request: Request) -> Response:
        bench, body, run, notices = self.bench, b"", "", list[str]()
        async for chunk in request.stream():
            if len(body := body + chunk) > _LARGEST_REQUEST:
                raise HTTPException(413)
        order = msgspec.json.decode(body, type=Order)
        if order.do in ("change", "undo", "redo", "compare") and order.revision != bench.project.revision:
            message = "The project was just changed in another tab, so this change was not made. Try again."
            return JSONResponse({"error": message}, 409)
        match order.do:
            case "change":
                bench.change(order.changes)
            case "undo" | "redo":
                bench.step(-1 if order.do == "undo" else 1)
            case "fit":
                bench.fit()
            case "cancel":
                bench.cancel()
            case "compare":
                bench.compare(order.changes)
            case "example":
                run = await bench.add_example(order.name)
            case "add":
                paths, refused = await asyncio.to_thread(self._drop(order.name).finish)
                del self.drops[order.name]
                run, notices = await bench.add(paths)
                notices += refused
        return JSONResponse({"revision": bench.project.revision, "run": run, "notices": notices})

    async def save(self, request: Request) -> Response:
        bench, name = self.bench, request.path_params["name"]
        folder, attached = bench.project.folder, {"content-disposition": "attachment"}
        if name == "study.zip" and (folder / STUDY).is_file():
            return Response(
                await asyncio.to_thread(self._study_with_data), headers=attached, media_type="application/zip"
            )
        source = COMPARED if name == "comparison.html" else RESULTS
        if name != STUDY and bench.project.fitted(source) != bench.digest:
            raise InputError("The results no longer match the settings. Fit again.")
        if name in ("figures-svg.zip", "figures-pdf.zip", "figures-png.zip"):
            content = await bench.reader.call("fitting:figures", name[8:11])
            return Response(content, headers=attached, media_type="application/zip")
        paths = {each: folder / RESULTS / each for each in output.OF_A_FIT}
        paths |= {STUDY: folder / STUDY, "comparison.html": folder / COMPARED / "report.html"}
        if name not in paths or not paths[name].is_file() or paths[name].resolve() != paths[name]:
            raise HTTPException(404)
        # A report carries its own policy.
        return FileResponse(paths[name], headers={} if name.endswith(".html") else attached)

    def _study_with_data(self) -> bytes:
        folder = self.bench.project.folder
        with zipfile.ZipFile(
            file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, strict_timestamps=False
        ) as archive:
            paths = [folder / STUDY, *(folder / run.path for run in self.bench.study.runs)]
            for each in (file for path in paths for file in (path, *sorted(path.rglob("*")))):
                if each.is_file() and each.resolve() == each:
                    archive.write(each, each.relative_to(folder))
        return file.getvalue()


async def _refused(_: Request, error: Exception) -> Response:
    said = (
        f"The project's folder cannot be written: {error.strerror}."
        if isinstance(error, OSError)
        else str(error)
    )
    return JSONResponse({"error": said}, 400)


def application(bench: Workbench, token: str, port: int) -> Starlette:
    routes = _Routes(bench, token)
    return Starlette(
        routes=[
            Route("/", routes.page),
            Route("/static/{name}", routes.script),
            Route("/view", routes.view),
            Route("/file", routes.file, methods=["PUT"]),
            Route("/order", routes.order, methods=["POST"]),
            Route("/save/{name}", routes.save),
        ],
        middleware=[Middleware(Guard, token, port)],
        exception_handlers=dict.fromkeys(
            (InputError, msgspec.DecodeError, OSError, ClientDisconnect), _refused
        ),
    )
