"""Results: keep them, open them, and redraw their reports. Opening one runs no code of the model's."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import xarray as xr

from mechfit import output
from mechfit.errors import InputError
from mechfit.findings import Finding, Verdict
from mechfit.reporting import tables, text

_NEWEST_FORMAT = 1


class _Judged:
    summary: dict[str, Any]

    @property
    def verdict(self) -> Verdict:
        return self.summary["verdict"]

    @property
    def findings(self) -> list[Finding]:
        return [Finding(**finding) for finding in self.summary["findings"]]

    def _write_summary(self, path: Path) -> None:
        path.write_text(json.dumps(self.summary, indent=2, allow_nan=False) + "\n", encoding="utf-8")


class Result(_Judged):
    """A fit. `idata` is its InferenceData, and `summary` is what summary.json holds."""

    def __init__(self, idata: xr.DataTree) -> None:
        self.idata = idata
        self.summary = json.loads(idata.attrs["summary"])

    def __repr__(self) -> str:
        return text.of_fit(self.summary)

    def derive(
        self, name: str, function: Callable[[xr.Dataset], xr.DataArray], *, unit: str = "", about: str = ""
    ) -> "Result":
        """This fit with one more quantity, as in `result.derive("Ka", lambda d: 1 / d["Kd"],
        unit="1/uM")`."""
        from mechfit.workflow.deriving import derive

        return Result(derive(self.idata, name, function, unit, about))

    def save(self, out: str | Path, *, report: bool = True) -> None:
        """Write posterior.nc, summary.json, curve.csv and report.html into the folder `out`."""
        with output.replacing(Path(out), output.OF_A_FIT) as staging:
            self.idata.to_netcdf(staging / "posterior.nc", engine="h5netcdf")
            self._write_summary(staging / "summary.json")
            if "fitted" in self.idata:
                (staging / "curve.csv").write_text(
                    tables.of_curves(self.summary, self.idata), encoding="utf-8"
                )
            if report:
                self._write_report(staging / "report.html")

    def _write_report(self, path: Path) -> None:
        from mechfit.reporting.fit_page import page

        path.write_text(page(self.summary, self.idata), encoding="utf-8")


class Assessment(_Judged):
    """A calibration, a design or a combination of fits. `idata` holds the numbers behind its `summary`."""

    def __init__(self, idata: xr.DataTree) -> None:
        self.idata = idata
        self.summary = json.loads(idata.attrs["summary"])

    def __repr__(self) -> str:
        return text.of_assessment(self.summary)

    def save(self, out: str | Path, *, report: bool = True) -> None:
        """Write assessment.nc, summary.json and report.html into the folder `out`."""
        with output.replacing(Path(out), output.OF_AN_ASSESSMENT) as staging:
            self.idata.to_netcdf(staging / "assessment.nc", engine="h5netcdf")
            self._write_summary(staging / "summary.json")
            if report:
                self._write_report(staging / "report.html")

    def _write_report(self, path: Path) -> None:
        from mechfit.reporting.assessment_page import page

        path.write_text(page(self.summary, self.idata), encoding="utf-8")


class Comparison(_Judged):
    """Models weighed against each other. `summary` is what summary.json holds."""

    def __init__(self, summary: dict[str, Any]) -> None:
        self.summary = summary

    def __repr__(self) -> str:
        return text.of_comparison(self.summary)

    def save(self, out: str | Path, *, report: bool = True) -> None:
        """Write summary.json and report.html into the folder `out`."""
        with output.replacing(Path(out), output.OF_A_COMPARISON) as staging:
            self._write_summary(staging / "summary.json")
            if report:
                from mechfit.reporting.comparison_page import page

                (staging / "report.html").write_text(page(self.summary), encoding="utf-8")


def load(path: str | Path) -> Any:
    """Open the Result in a posterior.nc, the Assessment in an assessment.nc, or the folder that holds one."""
    file = _stored(path)
    if not file.is_file():
        raise InputError(
            f"There is no result at {file}. Give a posterior.nc, or the folder that a fit wrote."
        )
    try:
        tree = xr.load_datatree(file, engine="h5netcdf", decode_times=False, decode_timedelta=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{file} is not a readable result ({error}). Give the posterior.nc that a fit wrote."
        ) from None
    if tree.attrs.get("inference_library") != "mechfit":
        raise InputError(f"{file} was not written by mechfit. Give the posterior.nc that a fit wrote.")
    if tree.attrs["format"] > _NEWEST_FORMAT:
        raise InputError(
            f"{file} has format {tree.attrs['format']}, from a later mechfit. Upgrade mechfit to open it."
        )
    return Result(tree) if "kind" not in json.loads(tree.attrs["summary"]) else Assessment(tree)


def stored(fit: Result | str | Path) -> tuple[dict[str, Any], xr.DataTree]:
    result = load(fit) if isinstance(fit, str | Path) else fit
    if not isinstance(result, Result):
        raise InputError(
            f"{fit if isinstance(fit, str | Path) else 'This'} is not a fit. Give the result of one."
        )
    return result.summary, result.idata


def report(
    path: str | Path, *, out: str | Path | None = None, energy: Literal["kcal", "kJ"] | None = None
) -> Path:
    """Redraw report.html from a stored result, beside it or into the folder `out`. Returns its path."""
    result, folder = load(path), Path(out or _stored(path).parent)
    if energy and isinstance(result, Result):
        result.summary["request"]["energy"] = energy
    with output.replacing(folder, ["report.html"]) as staging:
        result._write_report(staging / "report.html")
    return folder / "report.html"


def _stored(path: str | Path) -> Path:
    if not Path(path).is_dir():
        return Path(path)
    return Path(path, "assessment.nc" if Path(path, "assessment.nc").exists() else "posterior.nc")
