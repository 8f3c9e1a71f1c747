"""The record of a host's chemical shifts or spectra as a guest is added."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.data.record import BindingRecord, column, condition, internal
from mechfit.data.roles import Role
from mechfit.errors import InputError, listed
from mechfit.instruments.common import assay
from mechfit.instruments.common.curves import Curves, Noise, codes, members
from mechfit.instruments.titrations import host_artefacts, policy
from mechfit.instruments.titrations.family import HostFamily
from mechfit.instruments.titrations.strays import strays
from mechfit.language.continuous import LogNormal
from mechfit.language.distribution import Number
from mechfit.language.recorder import Recorder
from mechfit.physics.scheme import Scheme


class Measured(NamedTuple):
    """The signals before they were reduced."""

    values: np.ndarray  # by addition and signal
    names: Sequence[str]
    strays: Sequence[str] = ()  # the names of those that were left out
    copies: Sequence[str] = ()  # and of those that only repeat another


class Spectra(Curves, assay.Stocked, BindingRecord, family=HostFamily()):
    """A host with more and more of a guest. Each curve is one signal, or one principal component of them."""

    host: Number = column("uM")
    guest: Number = column("uM")
    signal: Number = column()
    temperature: Number = condition("K", default=298.15)
    technique: Annotated[Literal["shift", "absorbance"], "shift is an average over the host's forms"] = (
        "shift"
    )
    guest_absorbs: Annotated[bool, "whether the free guest has a spectrum"] = True
    noise: Noise = "correlated"
    stray_signals: Annotated[Literal["left_out", "kept"], "those that follow no binding curve"] = "left_out"
    _raw: Measured | None = internal("attachment")

    def __post_init__(self) -> None:
        super().__post_init__()
        if np.any(self.host <= 0) or not np.ptp(self.guest / self.host):
            raise InputError("Every addition needs some host, and the ratio of guest to host must change.")
        if self._count is not None:
            self._lay_out(self.signal)

    @classmethod
    def build(cls, fields: Mapping[str, Any]) -> Self:
        """An addition's errors move all its signals together, so their principal components are fitted."""
        if fields.get("_count") is not None:
            return super().build(fields)
        given = super().build(fields)
        curves = members(codes(np.zeros(len(given.signal)), given.curve))
        keys = [_additions(given.host[rows], given.guest[rows]) for rows in curves]
        whole = [key for key in keys[0] if all(key in own for own in keys)]
        if len(whole) < max(assay.FEWEST_POINTS, max(map(len, keys)) / 2):
            raise InputError(
                "Too few additions have every signal. Fill the gaps in, or drop the signals with gaps."
            )
        rows = np.array([own[[key[each] for each in whole]] for own, key in zip(curves, keys, strict=True)]).T
        if not all(1 <= each <= len(curves) for each in given.leave_out):
            raise InputError(f"leave_out must name signals from 1 to {len(curves)}.")
        used = [at for at in range(len(curves)) if at + 1 not in given.leave_out] or [0]
        names = fields.get("_raw") or [f"signal {at + 1}" for at in range(len(curves))]
        measured = given._screened(rows[:, used], [names[at] for at in used])
        signals = measured.values
        if given.noise == "correlated" and len(measured.names) > 1:
            signals = _principal_components(signals)
        ranges = np.ptp(signals, axis=0)[:, None]
        levels = np.abs(signals).max(axis=0)[:, None]
        if given.noise == "independent":  # so that all the signals have one noise level
            ranges = ranges.max()
            levels = levels.max()
        count = signals.shape[1]
        reduced = {
            "host": np.tile(given.host[rows[:, 0]], count),
            "guest": np.tile(given.guest[rows[:, 0]], count),
            "signal": signals.T.ravel(),
            "curve": np.repeat(np.arange(count) + 1, len(whole)),
            "leave_out": (),
            "_scale": assay.magnitude(ranges),
            "_level": assay.magnitude(levels),
            "_count": np.ones(signals.size),
            "_raw": measured,
        }
        return super().build({**fields, **reduced})

    def _screened(self, rows: np.ndarray, names: Sequence[str]) -> Measured:
        """The signals in these `rows`, each once, and without the strays."""
        values = self.signal[rows]
        distinct = np.sort(np.unique(values, axis=1, return_index=True)[1])
        stray = distinct[:0]
        if self.stray_signals == "left_out":
            stray = distinct[strays(values[:, distinct], self.host[rows[:, 0]], self.guest[rows[:, 0]])]
        kept = np.setdiff1d(distinct, stray).tolist()
        return Measured(
            values[:, kept],
            [names[at] for at in kept],
            strays=[names[at] for at in stray],
            copies=[name for at, name in enumerate(names) if at not in distinct],
        )

    def observe(self, m: Recorder, scheme: Scheme, constants: Sequence[Array]) -> None:
        """Fit the signals, given the dissociation constant of each step among H and G."""
        if set(scheme.components) != {"H", "G"}:
            raise InputError(f"The scheme's components are {listed(scheme.components)}. Call them H and G.")
        host, guest = (self.by_curve(self.true(m, name))[0] for name in ("host", "guest"))
        guest *= host_artefacts.stock_factor(m)
        others: list[Array] = []
        if host_artefacts.has_side_reactions(m, scheme):
            filled, others = host_artefacts.with_side_reactions(m, host, guest + 1e-12, constants[0])
            formed = [filled]
        else:
            species = scheme.solve({"H": host, "G": guest + 1e-12}, constants)
            formed = [scheme.total(species, list(step)) / host for step in jnp.eye(len(constants))]
        amount = 1.0 if self.technique == "shift" else host / host.max()
        shapes = [amount + 0 * host, *(amount * each for each in formed)]
        sizes = [3 * self._level, *(5 * self._scale for _ in formed)]
        # Steps that moved a signal alike could not be told apart.
        usual = [1 / 3, *((-0.5) ** at / 5 for at in range(len(formed)))]
        if self.technique == "absorbance" and self.guest_absorbs:
            shapes.append(guest / guest.max())
            sizes.append(3 * self._scale)
            usual.append(0.1)
        elif self.technique == "shift" and m.allows("nonspecific"):
            shapes.append(host_artefacts.medium_effect(m) * guest / guest.max())
            sizes.append(self._scale)
        shapes += [amount * each for each in others]
        sizes += [self._scale for _ in others]
        m.expose("filled", formed[-1].max())
        m.expose("shapes", jnp.stack(shapes))
        own = [self._scale] if self.noise == "independent" else jnp.ravel(jnp.asarray(self._scale))
        sd = []
        for number, scale in enumerate(own, start=1):
            name = "noise" if number == 1 else f"noise{number}"
            about = f"in component {number}"
            sd.append(m.nuisance(name, LogNormal(0.02 * scale, 2), about=about, role=Role.NOISE))
        basis = [size * shape for size, shape in zip(sizes, shapes, strict=True)]
        shown = {"x": self.guest / self.host, "x_label": "guest over host"}
        steps = host_artefacts.addition_variances(m, amount * formed[0])
        wander = None if steps is None else self._scale**2 * steps
        noise = jnp.stack(sd)[:, None]
        if self.technique == "shift" and len(formed) == 1 and m.allows("exchange"):
            # It moves the signals as binding does, and so lies in their first component.
            is_first = np.arange(len(sd))[:, None] == 0
            scatter = is_first * self._scale * host_artefacts.exchange_scatter(m, formed[0])
            noise = jnp.sqrt(noise**2 + scatter**2)
        self._observe(m, "signal", 0.0, basis, sd=noise, wander=wander, usual=usual, **shown)


def _principal_components(signals: np.ndarray) -> np.ndarray:
    """The first few, each with the sign that most of its signals have."""
    changes = signals - signals.mean(axis=0)
    # A signal that never moves would give a component without any noise.
    count = np.clip(np.linalg.matrix_rank(changes, rtol=1e-9), 1, policy.COMPONENTS)
    axes = np.linalg.svd(changes, full_matrices=False).Vh[:count]
    return signals @ (axes.T * np.sign(axes.sum(axis=1) + 1e-300))


def _additions(host: np.ndarray, guest: np.ndarray) -> dict[tuple, int]:
    """The row of each. Repeats of one are numbered."""
    found: dict[tuple, int] = {}
    for at, pair in enumerate(zip(host, guest, strict=True)):
        repeat = sum(key[:2] == pair for key in found)
        found[*pair, repeat] = at
    return found
