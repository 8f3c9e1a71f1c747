"""Results: keep them, open them, and redraw their reports. Opening one runs no code of the model's."""

import json
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

import xarray as xr

from mechfit.errors import InputError, unknown
from mechfit.findings import Finding, Verdict
from mechfit.reporting import folders, outputs, results_table, text
from mechfit.results import batch, storage
from mechfit.results.fit import StoredFit, Summary
from mechfit.runtime import output
from mechfit.runtime.progress import listening


class _Judged:
    summary: dict[str, Any]

    def __init__(self, summary: str, tree: xr.DataTree) -> None:
        self.summary = json.loads(summary)
        self._record = storage.summary_of(summary)
        self._tree = tree
        self._identity = folders.identity(summary)

    @property
    def verdict(self) -> Verdict:
        """Whether the numbers can be used: "pass", "warn" or "fail"."""
        return self._record.verdict

    @property
    def findings(self) -> list[Finding]:
        """What the checks had to say, the gravest first."""
        return [
            Finding(each.level, each.check, each.message, remedies=each.remedies)
            for each in self._record.findings
        ]

    def save(self, out: str | Path, *, report: bool = True) -> None:
        """Write summary.json, report.html and any other files of this result into the folder `out`.

        It replaces an earlier result there, but never a file that you wrote or edited.
        """
        files = outputs.files(self._record, self._tree, report=report)
        folders.save(Path(out), outputs.names(self._record), files, self._identity)

    def figures(self, out: str | Path, *, format: Literal["svg", "pdf", "png"] = "svg") -> list[Path]:
        """Write the report's figures into the folder `out`, and return their paths."""
        from mechfit.reporting.canvas import exported

        if format not in ("svg", "pdf", "png"):
            raise unknown("format", format, ("svg", "pdf", "png"))
        files = exported(outputs.pictures(self._record, self._tree), format)
        folders.save_figures(Path(out), files, self._identity)
        return [Path(out, name) for name in files]

    def __repr__(self) -> str:
        return text.plain(self._record)

    def _repr_html_(self) -> str:
        from mechfit.reporting.canvas import render

        return render("notebook.html", s=self._record, **text.overview(self._record)._asdict())


class _Stored(_Judged):
    def __init__(self, idata: xr.DataTree) -> None:
        super().__init__(idata.attrs["summary"], idata)
        self.idata = idata


class Result(_Stored):
    """A fit. `idata` is its InferenceData, and `summary` is what summary.json holds."""

    def derive(
        self, name: str, function: Callable[[xr.Dataset], xr.DataArray], *, unit: str = "", about: str = ""
    ) -> "Result":
        """This fit with one more quantity, as in `derive("Ka", lambda d: 1 / d["Kd"], unit="1/uM")`."""
        from mechfit.analyses.deriving import derive

        return Result(derive(stored(self), name, function, unit, about))

    def thinned(self) -> xr.DataTree:
        """The InferenceData at only the draws for which every point's log-likelihood is stored.

        That is all of them, unless the data are large or the fit was stored by an earlier release.
        """
        groups = {path: node.to_dataset() for path, node in self.idata.subtree_with_keys}
        if "thinned_log_likelihood" in groups:
            groups["log_likelihood"] = groups.pop("thinned_log_likelihood")
        kept = groups.get("log_likelihood", groups["posterior"])["draw"]
        for name in ("posterior", "log_prior", "sample_stats"):
            groups[name] = groups[name].sel(draw=kept)
        return xr.DataTree.from_dict(groups)


class Assessment(_Stored):
    """A calibration, a design or a combination of fits. `idata` holds the numbers behind its `summary`.

    Like a Result, it has `verdict`, `findings`, `save` and `figures`.
    """


class Comparison(_Judged):
    """Models weighed against each other. `summary` is what summary.json holds.

    Like a Result, it has `verdict`, `findings`, `save` and `figures`.
    """

    def __init__(self, summary: dict[str, Any]) -> None:
        super().__init__(json.dumps(summary), xr.DataTree())


def load(path: str | Path) -> Any:
    """Open a stored Result, Assessment or Comparison, by its folder or by the file in it."""
    result = _opened(path)
    sizes = {name: group.sizes.get("draw") for name, group in result._tree.children.items()}
    if isinstance(result, Result) and sizes.get("log_likelihood", sizes["posterior"]) != sizes["posterior"]:
        logging.getLogger("mechfit").warning(
            f"{path} has its log_likelihood at only some of the draws, which misleads ArviZ. Give ArviZ "
            "this result's thinned() in place of its idata, or fit again."
        )
    return result


def _opened(path: str | Path) -> _Judged:
    if batch.located(path):
        raise InputError(
            f"{path} is a batch, and not one result. ArviZ opens its {batch.FILE}. For one sample's result, "
            "draw that sample's report, and give the report's folder."
        )
    found = storage.read(path)
    if isinstance(found, str):
        return Comparison(json.loads(found))
    return (
        Result(found)
        if isinstance(storage.summary_of(found.attrs["summary"]), Summary)
        else Assessment(found)
    )


def stored(fit: Result | str | Path) -> StoredFit:
    result = _opened(fit) if isinstance(fit, str | Path) else fit
    summary = getattr(result, "_record", None)
    if not isinstance(summary, Summary):
        raise InputError(
            f"{fit if isinstance(fit, str | Path) else 'This'} is not a fit. Give the result of one."
        )
    return StoredFit(summary, result._tree)


def report(
    path: str | Path,
    *,
    sample: str | None = None,
    reference: str | None = None,
    targets: str | Sequence[str] | None = None,
    thresholds: str | Sequence[str] | None = None,
    out: str | Path | None = None,
    energy: Literal["kcal", "kJ"] | None = None,
    figures: Literal["svg", "pdf", "png"] | None = None,
) -> Path:
    """Redraw report.html and the results table from a stored result, beside it or into the folder `out`.

    Returns the report's path. With `figures`, each figure is also written in that format, into a folder
    of that name.

    Of a batch, it redraws index.html and the tables. A `reference`, `targets` and `thresholds`, which are as
    for `batch`, then replace the batch's own. Or it writes the full result of one `sample`, which it fits
    again from the batch's model and data.
    """
    store = batch.located(path)
    if store and sample is None:
        return _index(store, Path(out or store.parent), energy, reference, targets, thresholds)
    if reference or targets or thresholds:
        raise InputError(
            "A reference, targets and thresholds are for the table of a batch, and not for one result."
        )
    if sample is not None:
        if store is None:
            raise InputError(f"{path} holds no batch, and so no samples. Give the folder that a batch wrote.")
        from mechfit.studies.batch import fit_again

        with listening(True):
            path = fit_again(store, sample, None if out is None else Path(out))
    result = _opened(path)
    folder = Path(out or storage.located(path).parent)
    if energy and isinstance(result._record, Summary):
        result._record.request.energy = energy
    files = results_table.files(result._record) if isinstance(result._record, Summary) else {}
    files["report.html"] = outputs.page(result._record, result._tree).encode()
    folders.redraw(folder, files, result._identity, storage.located(path))
    if figures:
        result.figures(folder / folders.FIGURES, format=figures)
    return folder / "report.html"


def _index(
    store: Path,
    folder: Path,
    energy: Literal["kcal", "kJ"] | None,
    reference: str | None,
    targets: str | Sequence[str] | None,
    thresholds: str | Sequence[str] | None,
) -> Path:
    from mechfit.reporting import batch_page
    from mechfit.studies import batch_questions

    if folder.resolve() != store.parent.resolve() and (folder / batch.FILE).exists():
        raise InputError(f"{folder} holds another batch, whose table would be lost.", output.ELSEWHERE)
    found, draws = batch.read(store)
    found.asked.energy = energy or found.asked.energy
    earlier = found.asked.questions
    found.asked.questions = batch_questions.stated(
        reference or earlier.reference, targets or earlier.targets, thresholds or earlier.thresholds
    )
    output.write(folder, batch_page.FILES, batch_page.files(batch_questions.answered(found, draws)))
    return folder / "index.html"
