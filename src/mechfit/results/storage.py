"""Results as InferenceData and as files. Opening one runs no code of the model's."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
import numpy as np
import xarray as xr

from mechfit.data.panels import Panel, packed
from mechfit.errors import InputError
from mechfit.keys import keys
from mechfit.results import fit, migrations, studies
from mechfit.results.common import FORMAT, as_json, decoded

type AnySummary = fit.Summary | studies.Comparison | studies.Assessment


def tree(
    summary: fit.Summary | studies.Assessment,
    groups: Mapping[str, xr.Dataset],
    panels: Sequence[tuple[str, Panel]],
    **attributes: str,
) -> xr.DataTree:
    """`panels` come with their experiments' names. They are one array: netCDF is slow to write many."""
    root = {"inference_library": "mechfit", "format": FORMAT, "summary": as_json(summary), **attributes}
    found = {"/": xr.Dataset(attrs=root), **groups}
    if panels:
        numbers, layouts = zip(*(packed(panel) for _, panel in panels), strict=True)
        described = [
            layout | {"experiment": name, "numbers": len(own)}
            for (name, _), own, layout in zip(panels, numbers, layouts, strict=True)
        ]
        found["panels"] = xr.Dataset(
            {"numbers": ("number", np.concatenate(numbers))}, attrs={"layout": json.dumps(described)}
        )
    return xr.DataTree.from_dict(found)


def summary_of(text: str) -> AnySummary:
    keys = json.loads(text)
    if keys["format"] > FORMAT:
        raise InputError(f"It has format {keys['format']}, from a later mechfit. Upgrade mechfit to open it.")
    if "kind" in keys:
        return decoded(text, studies.Calibration | studies.Design | studies.Combination)
    return (
        decoded(text, studies.Comparison)
        if "models" in keys
        else migrations.current(decoded(text, fit.Summary))
    )


def located(path: str | Path) -> Path:
    """The file that holds the result in a folder."""
    files = (Path(path, name) for name in ("assessment.nc", "posterior.nc", "summary.json"))
    return (
        next((each for each in files if each.exists()), Path(path, "posterior.nc"))
        if Path(path).is_dir()
        else Path(path)
    )


def read(path: str | Path) -> xr.DataTree | str:
    """The InferenceData or, for a comparison, which has none, the text of its summary."""
    file = located(path)
    remedy = "Give the folder that mechfit wrote, or the .nc file in it."
    if not file.is_file():
        raise InputError(f"There is no result at {file}. {remedy}")
    try:
        if file.suffix == ".json":
            text = file.read_text(encoding="utf-8")
            if not isinstance(summary_of(text), studies.Comparison):
                raise InputError(f"It is only a summary, and there is no result beside it. {remedy}")
            return text
        found = xr.load_datatree(file, engine="h5netcdf", decode_times=False, decode_timedelta=False)
        if found.attrs.get("inference_library") != "mechfit":
            raise InputError(f"It was not written by mechfit. {remedy}")
        stated = found.attrs["format"]
        if stated > FORMAT:
            raise InputError(f"It has format {stated}, from a later mechfit. Upgrade mechfit to open it.")
        summary_of(found.attrs["summary"])
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    except (OSError, ValueError, KeyError, TypeError, msgspec.ValidationError) as error:
        raise InputError(f"{file} is not a readable result ({error}). {remedy}") from None
    return found


def modes(fit: xr.DataTree) -> np.ndarray:
    """By chain and draw, the mode that each draw lies in, counted from 0."""
    statistics = fit["sample_stats"].to_dataset()
    return statistics["mode"].values - 1 if "mode" in statistics else np.zeros(statistics["lp"].shape, int)


def elements(values: xr.DataArray) -> dict[str, np.ndarray]:
    """Each number's draws, by chain."""
    names = keys(str(values.name), [values[dim].values for dim in values.dims[2:]])
    return dict(zip(names, np.moveaxis(values.values.reshape(*values.shape[:2], -1), -1, 0), strict=True))
