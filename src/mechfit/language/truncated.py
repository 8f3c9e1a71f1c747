"""Any distribution of one number, cut to an interval."""

import dataclasses
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax, random

from mechfit.errors import InputError
from mechfit.language import tails, transforms
from mechfit.language.continuous import Fixed
from mechfit.language.distribution import Distribution, Number, Shape
from mechfit.language.transforms import Transform

_REACH = 64.0  # a quantile is sought within exp(+-64) typical widths
_HALVINGS = 60  # which find it to the last digit


class Truncated(Distribution):
    """`prior`, given that the value is at least `lo`, at most `hi`, or both. Normalised."""

    prior: Distribution
    lo: Number = None
    hi: Number = None

    def __post_init__(self) -> None:
        prior = self.prior
        if not isinstance(prior, Distribution) or isinstance(prior, Fixed) or prior.event_ndim:
            raise InputError(
                "Truncated cuts a distribution of one number: write Truncated(Normal(0, 1), lo=0)."
            )
        if prior.sequential:
            raise InputError(f"{prior.family} noise cannot be truncated. Truncate independent noise.")
        super().__post_init__()
        for name, endless in ("lo", -np.inf), ("hi", np.inf):
            bound = getattr(self, name)
            if isinstance(bound, float) and bound == endless:
                object.__setattr__(self, name, None)
        if self.lo is None and self.hi is None:
            raise InputError(f"Truncated needs lo, hi or both. With neither, use {prior.family} itself.")

    @property
    def discrete(self) -> bool:  # type: ignore[override]
        return self.prior.discrete

    @property
    def robust(self) -> bool:  # type: ignore[override]
        return self.prior.robust

    @property
    def shape(self) -> Shape:
        return jnp.broadcast_shapes(self.prior.shape, *(jnp.shape(e) for e in self.ends() if e is not None))

    def ends(self) -> tuple[Number, Number]:
        def inner(choose: Number, *ends: Number) -> Number:
            given = [end for end in ends if end is not None]
            return choose(*given) if len(given) == 2 else next(iter(given), None)

        lo, hi = self.prior.ends()
        return inner(jnp.maximum, self.lo, lo), inner(jnp.minimum, self.hi, hi)

    def _cuts(self) -> tuple[tails.Tails, tails.Tails]:
        """The uncut prior's tails at the lower and at the upper bound."""
        none = jnp.array(-jnp.inf)
        whole = jnp.array(0.0)
        if self.lo is None:
            return lax.optimization_barrier(((none, whole), self.prior.log_tails(self.hi)))
        lo = jnp.ceil(self.lo) - 1 if self.discrete else self.lo
        if self.hi is None:
            return lax.optimization_barrier((self.prior.log_tails(lo), (whole, none)))
        both = jnp.stack([jnp.broadcast_to(end, self.shape) for end in (lo, self.hi)])
        below, above = lax.optimization_barrier(self.prior.log_tails(both))
        return (below[0], above[0]), (below[1], above[1])

    def _log_mass(self) -> Array:
        return lax.optimization_barrier(tails.between(*self._cuts()))

    def log_density(self, value: Array) -> Array:
        return self.prior.log_density(value) - self._log_mass()

    def contains(self, value: Array) -> Array:
        above = self.lo is None or value >= self.lo
        below = self.hi is None or value <= self.hi
        return self.prior.contains(value) & above & below

    def _tails(self, value: Array) -> tails.Tails:
        lower, upper = self._cuts()
        here = self.prior.log_tails(value)
        mass = self._log_mass()
        return tails.between(lower, here) - mass, tails.between(here, upper) - mass

    def cdf(self, value: Array) -> Array:
        return jnp.exp(self.log_cdf(value))

    def draw(self, key: Array, shape: Shape) -> Array:
        return self._quantile(random.uniform(key, shape))

    def centre(self) -> Array:
        if self.discrete:  # a median would move in steps
            return jnp.clip(self.prior.centre(), *self.ends())
        return self._quantile(jnp.full(self.shape, 0.5))

    def _quantile(self, share: Array) -> Array:
        """By bisection, which needs nothing of the family but its tails."""
        start = self.ends()[0]
        onto = transforms.beyond(start - 1, start, 1.0) if self.discrete else self.transform()
        lower, _ = self._cuts()
        wanted = jnp.log(share) + self._log_mass()

        def halve(at: Array, z: Array) -> Array:
            trial = z - _REACH * 0.5**at
            return jnp.where(tails.between(lower, self.prior.log_tails(onto(trial))) >= wanted, trial, z)

        found = onto(lax.fori_loop(0, _HALVINGS, halve, jnp.full(share.shape, _REACH)))
        return jnp.clip(jnp.round(found) if self.discrete else found, *self.ends())

    def bounds(self) -> tuple[Number, Number] | None:
        return self.prior.bounds() and self.ends()

    def transform(self) -> Transform:
        whole = self.prior.transform()
        lo, hi = self.ends()
        if self.bounds():
            return dataclasses.replace(self.prior, lo=lo, hi=hi).transform()  # type: ignore[type-var]
        # Mass over height is a width that also holds far in a tail, where the family's own scale does not.
        peak = jnp.clip(whole(jnp.zeros(())), lo, hi)
        width = jnp.exp(-self.log_density(peak)) / 2
        if hi is None:
            return transforms.beyond(lo, peak, width)
        if lo is None:
            return transforms.below(hi, peak, width)
        return transforms.centred_between(lo, hi, peak, width)

    def varied(self, width: Number, shift: Number) -> Self:
        return type(self)(self.prior.varied(width, shift), self.lo, self.hi)

    def fault(self) -> str | None:
        fault = self.prior.fault()
        if fault:
            return fault
        if not all(np.all(np.isfinite(end)) for end in (self.lo, self.hi) if end is not None):
            return "its bounds must be finite, or None"
        if self.lo is not None and self.hi is not None and not np.all(np.less(self.lo, self.hi)):
            return "its lower bound must be below its upper bound"
        if not np.all(np.isfinite(_log_mass(self))):
            return f"{self.prior} has no mass within its bounds"
        return None


_log_mass = jax.jit(Truncated._log_mass)
