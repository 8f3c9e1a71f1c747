"""A batch: a row for each sample, and the one file that keeps them all."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
import xarray as xr
from msgspec import Struct

from mechfit.data.roles import Role
from mechfit.errors import InputError
from mechfit.results import netcdf
from mechfit.results.common import Note, Real, as_json, decoded
from mechfit.results.fit import Call, Energy, Parameter, Sentence

FILE = "batch.nc"
FORMAT = 2
DRAWS = 256  # that are kept, over all the chains
_DIMENSION = "name"  # not "sample", which is ArviZ's word for a chain and a draw together


type First = Literal["lowest", "highest"]
type Verdict = Literal["pass", "warn", "fail", "refused"]


class Layer(Struct, omit_defaults=True):
    """As `data.panels.Layer`."""

    kind: Literal["line", "points", "band", "spans"]
    x: list[Real] = []
    y: list[Real] = []
    lo: list[Real] = []
    hi: list[Real] = []
    tone: str = "data"
    shade: float | None = None


class Curve(Struct, omit_defaults=True):
    """A sample's small picture. With `log_x` each x is a logarithm, and an undefined one stands for zero."""

    layers: list[Layer]
    x_label: str = ""
    y_label: str = ""
    log_x: bool = False


class Chance(Struct):
    """Of an artefact."""

    label: str
    probability: Real
    evident: bool


class Row(Struct, omit_defaults=True):
    verdict: Verdict
    findings: list[Note]
    parameters: dict[str, Parameter] = {}
    artefacts: dict[str, Chance] = {}
    as_written: dict[str, Parameter] = {}  # only if an artefact is evident
    call: Call | None = None
    curve: Curve | None = None
    file: str = ""
    folder: str = ""  # of its full result, if that was written with the batch
    digest: str = ""  # of its data and its model
    labels: dict[str, str] = {}
    wells: dict[str, list[str]] = {}  # by plate
    is_reference: bool = False
    table: str = ""  # the title of its table, unless it is a sample that was fitted
    fit: str = ""  # of a specimen, the sample whose fit measured it
    marks: list[Layer] = []  # of a specimen, on that fit's curve
    against: str = ""  # what it was compared with at the user's request
    answers: dict[str, "Answer"] = {}  # by threshold


class Answer(Struct):
    """Whether a sample beats a threshold. A quantity that the data only bound gives no probability."""

    answer: Literal["yes", "no", "undecided"]
    probability: Real | None = None


class Quantity(Struct, omit_defaults=True):
    """What one column means."""

    label: str
    unit: str
    role: Role | None = None
    of: str = ""
    is_chief: bool = False  # a paper's table would give it
    is_nuisance: bool = False
    is_scale: bool = False  # it is positive by its nature, so two are compared by their ratio
    neutral: float | None = None  # of a comparison, its value if nothing differs


class Well(Struct, array_like=True):
    value: Real
    role: str
    note: str


class Plate(Struct):
    signal: str
    wells: dict[str, Well]
    figures: dict[str, Real]
    findings: list[Note]


class Questions(Struct):
    """What the user wants worked out from the draws."""

    reference: str = ""
    targets: list[str] = []
    thresholds: list[str] = []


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
    options: dict[str, Any] = {}  # those of the settings that choose the model
    questions: Questions = msgspec.field(default_factory=Questions)


class Overview(Struct):
    """What holds for the batch as a whole."""

    quantities: dict[str, Quantity] = {}
    plates: dict[str, Plate] = {}
    # A table is ranked by the first of these columns that any of its rows has.
    ranking: dict[str, First] = {}
    findings: list[Note] = []
    about: str = ""  # the model
    methods: list[Sentence] = []  # of the sampling, the artefacts and comparisons


class Batch(Struct):
    asked: Asked
    rows: dict[str, Row]
    overview: Overview = msgspec.field(default_factory=Overview)


class Draws:
    """By quantity, those of every sample, as they come in. Those that a sample lacks are NaN."""

    def __init__(self, names: Sequence[str], chains: int) -> None:
        self.places = {name: at for at, name in enumerate(names)}
        self.chains = chains
        self.values: dict[str, np.ndarray] = {}  # by draw and sample, with the chains end to end

    def add(self, name: str, draws: Mapping[str, np.ndarray]) -> None:
        for key, own in draws.items():
            if key not in self.values:
                self.values[key] = np.full((DRAWS, len(self.places)), np.nan, np.float32)
            self.values[key][:, self.places[name]] = own.ravel()

    def make_room(self, names: Sequence[str]) -> None:
        """For further rows."""
        if not names:
            return
        self.places |= {name: at for at, name in enumerate(names, start=len(self.places))}
        for key, values in self.values.items():
            self.values[key] = np.pad(values, [(0, 0), (0, len(names))], constant_values=np.nan)

    def of(self, name: str, key: str) -> np.ndarray:
        return self.values[key][:, self.places[name]]


def as_bytes(batch: Batch, draws: Draws) -> bytes:
    names = {_DIMENSION: np.array(list(batch.rows), object)}
    units = {key: each.unit for row in batch.rows.values() for key, each in row.parameters.items()}
    rows = batch.rows.values()
    samples = {
        "verdict": (_DIMENSION, np.array([row.verdict for row in rows], object)),
        "row": (_DIMENSION, np.array([as_json(row) for row in rows], object)),
    }
    root = {
        "inference_library": "mechfit",
        "batch_format": FORMAT,
        "asked": as_json(batch.asked),
        "overview": as_json(batch.overview),
    }
    groups = {"/": xr.Dataset(attrs=root), "samples": xr.Dataset(samples, names)}
    shape = draws.chains, DRAWS // draws.chains, len(batch.rows)
    variables = {
        _variable(key): (("chain", "draw", _DIMENSION), draws.values[key].reshape(shape), {"units": unit})
        for key, unit in units.items()
        if key in draws.values
    }
    if variables:
        groups["posterior"] = xr.Dataset(
            variables, {"chain": np.arange(shape[0]), "draw": np.arange(shape[1]), **names}
        )
    return netcdf.as_bytes(xr.DataTree.from_dict(groups))


def _variable(key: str) -> str:
    """netCDF allows no slash in a name, and a variable cannot share one with a dimension."""
    return f"{key}_" if key in ("chain", "draw", _DIMENSION) else key.replace("/", "_")


def located(path: str | Path) -> Path | None:
    """A batch's file, if `path` is one, or a folder that holds one and no other result."""
    path = Path(path)
    if path.name == FILE and path.is_file():
        return path
    return path / FILE if (path / FILE).is_file() and not (path / "summary.json").exists() else None


def read(file: Path) -> tuple[Batch, Draws]:
    try:
        with xr.open_datatree(file, engine="h5netcdf") as tree:
            stated = tree.attrs["batch_format"]
            if stated > FORMAT:
                raise InputError(
                    f"{file} has format {stated}, from a later mechfit. Upgrade mechfit to open it."
                )
            samples = tree["samples"].to_dataset()
            pairs = zip(samples[_DIMENSION].values.tolist(), samples["row"].values.tolist(), strict=True)
            rows = {name: decoded(row, Row) for name, row in pairs}
            batch = Batch(
                decoded(tree.attrs["asked"], Asked), rows, decoded(tree.attrs["overview"], Overview)
            )
            return batch, _draws(batch, tree["posterior"].to_dataset() if "posterior" in tree else None)
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, msgspec.ValidationError) as error:
        raise InputError(f"{file} is not a readable batch ({error}). Run the batch again.") from None


def _draws(batch: Batch, posterior: xr.Dataset | None) -> Draws:
    if posterior is None:
        return Draws(list(batch.rows), 1)
    draws = Draws(list(batch.rows), posterior.sizes["chain"])
    for key in batch.overview.quantities:
        if _variable(key) in posterior:
            draws.values[key] = posterior[_variable(key)].values.reshape(DRAWS, -1)
    return draws


def plain(rows: Mapping[str, Row]) -> dict[str, dict[str, Any]]:
    """What `batch` returns."""
    keys = "file", "verdict", "findings", "parameters", "call", "labels", "answers"
    return json.loads(as_json({name: {key: getattr(row, key) for key in keys} for name, row in rows.items()}))
