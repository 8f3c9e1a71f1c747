"""A batch: a row for each sample, and the one file that keeps them all."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
import xarray as xr
from msgspec import Struct

from mechfit.errors import InputError
from mechfit.results import netcdf
from mechfit.results.common import Note, Real, as_json, decoded
from mechfit.results.fit import Energy, Parameter

FILE = "batch.nc"
FORMAT = 1
DRAWS = 256  # that are kept, over all the chains
_DIMENSION = "name"  # not "sample", which is ArviZ's word for a chain and a draw together


class Curve(Struct):
    """Points of a sample's first experiment, in the order of x. A dense trace is thinned."""

    x: list[Real]
    value: list[Real]
    fit: list[Real]
    strands: list[list[int]]  # the places of the points through which each fitted line runs
    outliers: list[int]


class Chance(Struct):
    """Of an artefact."""

    label: str
    probability: Real
    evident: bool


class Row(Struct, omit_defaults=True):
    verdict: Literal["pass", "warn", "fail", "refused"]
    findings: list[Note]
    parameters: dict[str, Parameter] = {}
    artefacts: dict[str, Chance] = {}
    as_written: dict[str, Parameter] = {}  # only if an artefact is evident
    curve: Curve | None = None
    file: str = ""
    folder: str = ""  # of its full result, if that was written with the batch
    digest: str = ""  # of its data and its model


class Asked(Struct):
    """All that is needed to fit one of the samples again."""

    model: str
    reference: str | None  # by which the model is found
    folder: str  # to which the paths here are relative
    files: dict[str, str]
    by: str
    settings: dict[str, Any]
    priors: dict[str, str]
    seed: int
    thorough: bool
    energy: Energy
    version: str


class Batch(Struct):
    asked: Asked
    rows: dict[str, Row]


class Draws:
    """By quantity, those of every sample, as they come in. Those that a sample lacks are NaN."""

    def __init__(self, names: Sequence[str]) -> None:
        self.places = {name: at for at, name in enumerate(names)}
        self.values: dict[str, np.ndarray] = {}  # by chain, draw and sample

    def add(self, name: str, draws: Mapping[str, np.ndarray]) -> None:
        for key, own in draws.items():
            if key not in self.values:
                self.values[key] = np.full((*own.shape, len(self.places)), np.nan, np.float32)
            self.values[key][..., self.places[name]] = own


def as_bytes(batch: Batch, draws: Draws) -> bytes:
    names = {_DIMENSION: np.array(list(batch.rows), object)}
    units = {key: each.unit for row in batch.rows.values() for key, each in row.parameters.items()}
    posterior = {key: draws.values[key] for key in units if key in draws.values}
    rows = batch.rows.values()
    samples = {
        "verdict": (_DIMENSION, np.array([row.verdict for row in rows], object)),
        "row": (_DIMENSION, np.array([as_json(row) for row in rows], object)),
    }
    root = {"inference_library": "mechfit", "batch_format": FORMAT, "asked": as_json(batch.asked)}
    groups = {"/": xr.Dataset(attrs=root), "samples": xr.Dataset(samples, names)}
    if posterior:
        chains, length, _ = next(iter(posterior.values())).shape
        variables = {
            key.replace("/", "_"): (("chain", "draw", _DIMENSION), values, {"units": units[key]})
            for key, values in posterior.items()
        }
        groups["posterior"] = xr.Dataset(
            variables, {"chain": np.arange(chains), "draw": np.arange(length), **names}
        )
    return netcdf.as_bytes(xr.DataTree.from_dict(groups))


def located(path: str | Path) -> Path | None:
    """A batch's file, if `path` is one, or a folder that holds one and no other result."""
    path = Path(path)
    if path.name == FILE and path.is_file():
        return path
    return path / FILE if (path / FILE).is_file() and not (path / "summary.json").exists() else None


def read(file: Path) -> Batch:
    """Without its draws."""
    try:
        with xr.open_datatree(file, engine="h5netcdf") as tree:
            stated = tree.attrs["batch_format"]
            if stated > FORMAT:
                raise InputError(
                    f"{file} has format {stated}, from a later mechfit. Upgrade mechfit to open it."
                )
            samples = tree["samples"].to_dataset()
            pairs = zip(samples[_DIMENSION].values.tolist(), samples["row"].values.tolist(), strict=True)
            return Batch(
                decoded(tree.attrs["asked"], Asked), {name: decoded(row, Row) for name, row in pairs}
            )
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, msgspec.ValidationError) as error:
        raise InputError(f"{file} is not a readable batch ({error}). Run the batch again.") from None


def plain(rows: Mapping[str, Row]) -> dict[str, dict[str, Any]]:
    """What `batch` returns."""
    keys = "file", "verdict", "findings", "parameters"
    return json.loads(as_json({name: {key: getattr(row, key) for key in keys} for name, row in rows.items()}))
