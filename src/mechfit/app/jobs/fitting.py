"""Fit a project's study file, weigh its rivals, and give what was stored."""

import io
import secrets
import shutil
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import mechfit
from mechfit import views
from mechfit.app.project import COMPARED, RESULTS, STUDY, mark_fitted
from mechfit.app.workers import line


def warm_up() -> None:
    """Importing is most of it."""
    _ = views.run, mechfit.models()


def compile_study(text: str) -> None:
    views.compile_study(text, cancel=line.get().cancel)


def fit(text: str, digest: str) -> views.ResultView:
    """`text` is the study that the page shows."""
    tell, cancel = line.get()
    _check_unchanged(Path(STUDY), text)
    result = views.run(STUDY, RESULTS, progress=tell, cancel=cancel, preview=tell)
    mark_fitted(Path(RESULTS), digest)
    return views.of_result(result)


def _check_unchanged(file: Path, text: str) -> None:
    """The job may have had to wait for its worker."""
    if not file.is_file() or file.read_bytes() != text.encode():
        raise mechfit.InputError(f"{file} has just been changed outside the app. Try again.")


def unknowns(name: str, text: str) -> list[str]:
    """Of one of a comparison's rivals."""
    try:
        return list(views.of_study(text).unknowns)
    except mechfit.InputError as error:
        raise mechfit.InputError(f"{name}: {error.message}") from None


def compare(texts: Mapping[str, str], digest: str) -> views.ResultView:
    """Each rival has its study file already."""
    results: dict[str, mechfit.Result] = {}
    for name, text in texts.items():
        results[name] = _fit_rival(name, text, done=len(results) / len(texts))
    comparison = mechfit.compare(results)
    comparison.save(COMPARED)
    mark_fitted(Path(COMPARED), digest)
    return views.of_result(comparison)


def _fit_rival(name: str, text: str, done: float) -> mechfit.Result:
    tell, cancel = line.get()

    def progress(event: mechfit.Progress) -> None:
        tell(mechfit.Progress(f"{name}: {event.doing}", done))

    study = Path(COMPARED, f"{name}.toml")
    _check_unchanged(study, text)
    result = views.run(study, Path(COMPARED, name), progress=progress, cancel=cancel)
    if result.verdict == "fail":
        cause = result.findings[0].message
        raise mechfit.InputError(f"The fit of {name} failed, so nothing was compared. {cause}")
    return result


def opened(folder: str) -> views.ResultView:
    return views.of_result(mechfit.load(folder))


def figures(format: Literal["svg", "pdf", "png"]) -> bytes:
    """The report's, as an archive."""
    folder = Path(f".figures-{secrets.token_hex(8)}")
    content = io.BytesIO()
    try:
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for path in mechfit.load(RESULTS).figures(folder, format=format):
                archive.write(path, path.name)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    return content.getvalue()
