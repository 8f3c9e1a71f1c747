"""Closed forms for binding and turnover in time."""

from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax import Array, lax

type State = tuple[Array, ...]


def saturable_decay(A: Array, B: Array, T: Array, *, C: Array | None = None) -> Array:
    """The u for which A u + B (1 - exp(-u)) + C (1 - exp(-2 u)) / 2 = T. A and A + B must be positive.

    Whatever follows dx/dt = -k x / (A + B x / x0 + C x² / x0²) has fallen to x0 exp(-u) when k t = T.
    C, which is zero unless it is given, may be from zero to some fifty times A + B.
    """
    return _solved(A, B, C, T)


def _lambert(A: Array, B: Array, T: Array) -> Array:
    """Roughly, without C. For B > 0 that is Lambert's function, as Winitzki (2003) approximates it."""
    log_ratio = jnp.log((B / A).clip(1e-30, 1e30))
    z = log_ratio + ((B - T) / A).clip(-1e30, 1e30)
    soft = jnp.maximum(z, 0) + jnp.log(1 + jnp.exp(-jnp.abs(z)))
    omega = soft * (1 - jnp.log(1 + soft) / (2 + soft))
    rising = jnp.where(z < 0, (T - B) / A + omega, log_ratio - jnp.log(omega + 1e-30))
    quadratic = 2 * T / (A + B + jnp.sqrt((A + B) ** 2 + 2 * jnp.abs(B) * T))
    return jnp.where(B > 0, jnp.maximum(rising, T / (A + B)), jnp.maximum(quadratic, T / A))


def _start(A: Array, B: Array, C: Array, T: Array) -> Array:
    """C is folded into B, with a guess at the share that has been lost."""
    first = A + B + C
    lost = jnp.minimum(2 * T / (first + jnp.sqrt(jnp.maximum(first**2 - 2 * C * T, 0))), 1)
    return _lambert(A, B + C * (1 - lost / 2), T)


@jax.custom_jvp
def _solved(A: Array, B: Array, C: Array | None, T: Array) -> Array:
    """By Newton's method."""
    A, B, C, T = lax.optimization_barrier((A, B, C, T))  # or XLA works them out again within the start
    square = 0.0 if C is None else C

    def improved(_: int, u: Array) -> Array:
        lost = -jnp.expm1(-u)
        left = 1 - lost
        excess = A * u + (B + square * (1 - lost / 2)) * lost - T
        return u - excess / (A + (B + square * left) * left)

    # Were these loops unrolled, XLA would repeat them for everything that uses u.
    if C is None:
        return lax.fori_loop(0, 3, improved, _lambert(A, B, T))
    return lax.fori_loop(0, 5, improved, _start(A, B, C, T))


@_solved.defjvp
def _solved_jvp(primals: tuple[Array, ...], tangents: tuple[Array, ...]) -> tuple[Array, Array]:
    A, B, C, T = primals
    dA, dB, dC, dT = tangents
    u = _solved(A, B, C, T)
    left = jnp.exp(-u)
    change = dT - dA * u - dB * (1 - left)
    if C is None:
        return u, change / (A + B * left)
    return u, (change - dC * (1 - left**2) / 2) / (A + (B + C * left) * left)


class Binding(Protocol):
    """Analyte binding to a surface. A state's parts add up to the share of the sites that are filled."""

    @property
    def parts(self) -> int: ...

    def after(self, state: State, analyte: Array, time: Array) -> State: ...


class Langmuir(NamedTuple):
    """One to one, with ka in 1/M/s and kd in 1/s.

    `transport` is ka Rmax / kt, the Damköhler number, if analyte is slow to reach the surface.
    """

    ka: Array
    kd: Array
    transport: Array | None = None

    @property
    def parts(self) -> int:
        return 1

    def after(self, state: State, analyte: Array, time: Array) -> State:
        """The state when it has been in so much analyte, in M, for so many seconds."""
        rate = self.ka * analyte + self.kd
        gap = self.ka * analyte / rate - state[0]
        decay = rate * time
        if self.transport is not None:
            decay = saturable_decay(1 + self.transport * self.kd / rate, self.transport * gap, decay)
        return (state[0] - gap * jnp.expm1(-decay),)


class TwoSites(NamedTuple):
    """Two independent kinds of site, of which the second makes up `share`."""

    first: Langmuir
    second: Langmuir
    share: Array

    @property
    def parts(self) -> int:
        return 2

    def after(self, state: State, analyte: Array, time: Array) -> State:
        """As for `Langmuir`."""
        kinds = zip((self.first, self.second), state, (1 - self.share, self.share), strict=True)
        return tuple(share * kind.after((own / share,), analyte, time)[0] for kind, own, share in kinds)


class InducedFit(NamedTuple):
    """The complex changes its shape at the rate `forward`, and must change `back` before it can part."""

    ka: Array
    kd: Array
    forward: Array
    back: Array

    @property
    def parts(self) -> int:
        return 2

    def after(self, state: State, analyte: Array, time: Array) -> State:
        """As for `Langmuir`."""
        loose, tight = state
        on = self.ka * analyte
        kd = self.kd
        forward = self.forward
        back = self.back
        split = jnp.sqrt((on + kd - forward - back) ** 2 + 4 * kd * forward)
        fast = (on + kd + forward + back + split) / 2
        product = (on + kd) * back + on * forward
        slow = product / fast
        gaps = loose - on * back / product, tight - on * forward / product
        slopes = (
            on * (1 - loose - tight) - (kd + forward) * loose + back * tight,
            forward * loose - back * tight,
        )
        lost = jnp.expm1(-slow * time)
        apart = -jnp.expm1(-split * time) / split
        return tuple(
            own + gap * lost + (slope + slow * gap) * (1 + lost) * apart
            for own, gap, slope in zip(state, gaps, slopes, strict=True)
        )


def states(binding: Binding, switches: Array, levels: Array, start: State | None = None) -> State:
    """Each part of the state, by curve and switch. The arguments are as for `occupancy`."""

    def step(state: State, stage: tuple[Array, Array]) -> tuple[State, State]:
        return binding.after(state, *stage), state

    empty = (jnp.zeros(len(switches)),) * binding.parts
    last, earlier = lax.scan(step, start or empty, (levels.T[: switches.shape[1] - 1], jnp.diff(switches).T))
    return tuple(jnp.vstack(each).T for each in zip(earlier, last, strict=True))


def occupancy(
    binding: Binding, switches: Array, levels: Array, time: Array, start: State | None = None
) -> Array:
    """The share that is filled at each `time`. Every argument has a row for each curve.

    At the first of the `switches` the surface is empty, or else in the state `start`. Each of `levels` holds
    from its switch on.
    """

    def own(by_stage: Array) -> Array:
        """For each time, that of its stage. So few choices are several times faster than a look-up."""
        found = by_stage[:, :1]
        for at in range(1, switches.shape[1]):
            found = jnp.where(time >= switches[:, at, None], by_stage[:, at, None], found)
        return found

    starts = tuple(map(own, states(binding, switches, levels, start)))
    return sum(binding.after(starts, own(levels), jnp.maximum(time - own(switches), 0)), jnp.zeros(()))
