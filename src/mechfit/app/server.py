"""The addresses that the page calls."""

import asyncio
import contextlib
import importlib.util
import io
import secrets
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from mechfit import InputError
from mechfit.app import pages, study_file
from mechfit.app.changes import Change, Text
from mechfit.app.drops import LARGEST_FILE, MOST_FILES, Upload
from mechfit.app.guard import Guard
from mechfit.app.project import COMPARED, RESULTS, STUDY, files_in
from mechfit.app.workbench import Workbench, unwritable
from mechfit.app.workers import Job

_LARGEST_REQUEST = 1_000_000  # bytes, but for a file
_LONGEST_WAIT = 20  # seconds for which a page's request for news stays open
_SCRIPTS = {each.name: each for each in Path(__file__).with_name("static").glob("*.js")}
_POLICY = (
    "default-src 'none'; script-src 'self' 'nonce-{}'; style-src 'unsafe-inline'; img-src data: blob:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'"
)
_ATTACHED = {"content-disposition": "attachment"}
_FIGURES = {f"figures-{format}.zip": format for format in ("svg", "pdf", "png")}
_STORED = {
    "report.html": Path(RESULTS, "report.html"),
    "results_table.csv": Path(RESULTS, "results_table.csv"),
    "results_table.xlsx": Path(RESULTS, "results_table.xlsx"),
    "results_table.tex": Path(RESULTS, "results_table.tex"),
    "posterior.nc": Path(RESULTS, "posterior.nc"),
    "comparison.html": Path(COMPARED, "report.html"),
}


class Order(msgspec.Struct, forbid_unknown_fields=True):
    do: Literal["change", "undo", "redo", "fit", "cancel", "compare", "add", "example"]
    revision: int = -1  # of the project, as the page last saw it
    changes: Annotated[list[Change], msgspec.Meta(max_length=2000)] = []
    name: Text = ""  # of the drop, or of the example's model


class _Routes:
    def __init__(self, bench: Workbench, token: str) -> None:
        self.bench = bench
        self.token = token
        self.uploads: dict[str, Upload] = {}

    async def page(self, _: Request) -> Response:
        nonce = secrets.token_urlsafe()
        text = pages.frame(
            title=self.bench.project.folder.name,
            token=self.token,
            nonce=nonce,
            imports={f"/static/{name}": f"/static/{name}?token={self.token}" for name in _SCRIPTS},
            limits={"file": LARGEST_FILE, "count": MOST_FILES},
        )
        return HTMLResponse(text, headers={"content-security-policy": _POLICY.format(nonce)})

    async def script(self, request: Request) -> Response:
        name = request.path_params["name"]
        path = _plotly() if name == "plotly.js" else _SCRIPTS.get(name)
        if path is None:
            raise HTTPException(404)
        return FileResponse(path, media_type="text/javascript")

    async def view(self, request: Request) -> Response:
        bench = self.bench
        since = request.query_params.get("since", "")
        if since.isdecimal():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(bench.news_since(int(since)), _LONGEST_WAIT)
        html = pages.view(bench, request.query_params, self.token)
        return JSONResponse({"tick": bench.tick, "revision": bench.project.revision, "html": html})

    def _upload(self, name: str) -> Upload:
        return self.uploads.setdefault(name, Upload(self.bench.project.folder, name))

    async def file(self, request: Request) -> Response:
        upload = self._upload(request.query_params.get("drop", ""))
        await upload.receive(request.query_params.get("path", ""), request.stream())
        return JSONResponse({})

    async def order(self, request: Request) -> Response:
        order = msgspec.json.decode(await _body(request), type=Order)
        project = self.bench.project
        if order.do in ("change", "undo", "redo", "compare") and order.revision != project.revision:
            message = "The project was just changed in another tab, so this change was not made. Try again."
            return JSONResponse({"error": message}, 409)
        run, notices = await self._carry_out(order)
        notices += project.set_aside
        project.set_aside.clear()
        return JSONResponse({"revision": project.revision, "run": run, "notices": notices})

    async def _carry_out(self, order: Order) -> tuple[str, list[str]]:
        """Returns the path of any file to go to, and what to tell the user."""
        bench = self.bench
        match order.do:
            case "change":
                bench.change(order.changes)
            case "undo":
                bench.step(-1)
            case "redo":
                bench.step(1)
            case "fit":
                bench.fit()
            case "cancel":
                bench.cancel()
            case "compare":
                bench.compare(order.changes)
            case "example":
                return await bench.add_example(order.name), []
            case "add":
                paths, refusals = await asyncio.to_thread(self._upload(order.name).finish)
                del self.uploads[order.name]
                run, remarks = await bench.add(paths)
                return run, remarks + refusals
        return "", []

    async def save(self, request: Request) -> Response:
        bench = self.bench
        name = request.path_params["name"]
        folder = bench.project.folder
        plan = bench.plan
        if name == STUDY:
            return Response(study_file.text(plan), headers=_ATTACHED, media_type="application/toml")
        if name == "study.zip":
            return _archive(await asyncio.to_thread(_packed, folder, study_file.text(plan), plan.files))
        if name in _FIGURES:
            self._check_fresh(RESULTS)
            return _archive(await bench.reader.call(Job("fitting:figures", (_FIGURES[name],))))
        if name not in _STORED:
            raise HTTPException(404)
        self._check_fresh(_STORED[name].parent.name)
        path = folder / _STORED[name]
        if not path.is_file() or path.resolve() != path:
            raise HTTPException(404)
        # A report carries its own policy.
        return FileResponse(path, headers={} if path.suffix == ".html" else _ATTACHED)

    def _check_fresh(self, results: str) -> None:
        if self.bench.project.fitted(results) != self.bench.digest(self.bench.plan):
            raise InputError("The results no longer match the settings. Fit again.")


def _plotly() -> Path | None:
    """The script that comes with the Python package, which is not imported."""
    package = importlib.util.find_spec("plotly")
    return Path(str(package.origin)).parent / "package_data/plotly.min.js" if package else None


async def _body(request: Request) -> bytes:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _LARGEST_REQUEST:
            raise HTTPException(413)
    return body


def _archive(content: bytes) -> Response:
    return Response(content, headers=_ATTACHED, media_type="application/zip")


def _packed(folder: Path, study: str, paths: Sequence[str]) -> bytes:
    """The study file, with the files that it names. A link to elsewhere is not followed."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr(STUDY, study)
        for path in paths:
            for file in files_in(folder / path):
                if file.resolve() == file:
                    archive.write(file, file.relative_to(folder))
    return content.getvalue()


async def _refused(_: Request, error: Exception) -> Response:
    return JSONResponse({"error": str(unwritable(error) if isinstance(error, OSError) else error)}, 400)


def application(bench: Workbench, token: str, port: int) -> Starlette:
    routes = _Routes(bench, token)
    refusals = InputError, msgspec.DecodeError, OSError, ClientDisconnect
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
        exception_handlers=dict.fromkeys(refusals, _refused),
    )
