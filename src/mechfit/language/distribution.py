"""What every prior and noise model can do. The densities themselves are NumPyro's."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, NamedTuple, NoReturn, Self, dataclass_transform

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.errors import InputError
from mechfit.language import tails
from mechfit.language.transforms import Transform

type Number = Any  # a float, or a NumPy or JAX array
type Shape = tuple[int, ...]


class Innovations(NamedTuple):
    """What a regression needs of each measurement, given any that come before it."""

    misses: Array  # of its forecast
    log_widths: Array  # of that forecast
    trust: Array  # one, or less where robust noise discounts a large miss


@dataclass_transform(frozen_default=True, eq_default=False)
class Distribution:
    """A family is a frozen dataclass and a pytree whose fields are its arguments."""

    positive: ClassVar[tuple[str, ...]] = ()  # arguments that must be above zero
    event_ndim: ClassVar[int] = 0  # trailing axes of one value: 1 for a simplex, 2 for a covariance
    argument_ndim: ClassVar[dict[str, int]] = {}  # the same for each argument that is not a scalar
    discrete: ClassVar[bool] = False
    circular: ClassVar[bool] = False  # its two ends are the same point
    robust: ClassVar[bool] = False  # its tails are there to tolerate outliers
    sequential: ClassVar[bool] = False  # each term is conditional on the values before it
    normals: ClassVar[int] = 0  # the standard normal numbers of which `of_normals` makes one value, if it can

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(cls, frozen=True, eq=False, repr=False)
        jax.tree_util.register_pytree_node(cls, _flatten, lambda names, values: _rebuild(cls, names, values))

    def __post_init__(self) -> None:
        for name, value in self.arguments.items():
            field = self.__dataclass_fields__[name]  # type: ignore[attr-defined]
            if (
                isinstance(value, str)
                or (value is None and field.default is not None)
                or (isinstance(value, Distribution) and field.type is Number)
            ):
                raise InputError(
                    f"The {name} of {self.family} must be a plain number in the declared unit, or an "
                    "unknown from m.param."
                )
            if isinstance(value, list | tuple):
                traced = any(isinstance(leaf, Array) for leaf in jax.tree.leaves(value))
                object.__setattr__(self, name, (jnp if traced else np).asarray(value, dtype=float))
            elif isinstance(value, int | np.integer):
                object.__setattr__(self, name, float(value))

    @property
    def arguments(self) -> dict[str, Number]:
        return dict(vars(self))

    @property
    def family(self) -> str:
        return type(self).__name__

    def __repr__(self) -> str:
        return f"{self.family}({', '.join(map(_written, self.arguments.values()))})"

    def _arithmetic(self, *_: object) -> NoReturn:
        raise InputError(
            f'{self.family} is a distribution, not a number. Use what m.param("name", prior) returns.'
        )

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = _arithmetic
    __truediv__ = __rtruediv__ = __pow__ = __rpow__ = _arithmetic

    def numpyro(self) -> Any:
        raise NotImplementedError

    @property
    def shape(self) -> Shape:
        return tuple(self.numpyro().shape())

    def log_density(self, value: Array) -> Array:
        """One term for each independent value; meaningful only where `contains` is true."""
        return self.numpyro().log_prob(value)

    def log_maximum(self, value: Array) -> Array:
        """The same, with anything that it integrates out at its best value instead."""
        return self.log_density(value)

    def contains(self, value: Array) -> Array:
        return self.numpyro().support(value)

    def draw(self, key: Array, shape: Shape) -> Array:
        if self.normals:
            return self.of_normals(jax.random.normal(key, (self.normals, *shape)))
        drawn = self.numpyro().expand(shape[: len(shape) - self.event_ndim]).sample(key)
        return jnp.asarray(drawn, dtype=float)

    def of_normals(self, normals: Array) -> Array:
        """A draw, from so many arrays of its shape. That is plain arithmetic, and so can be unrolled."""
        raise NotImplementedError

    def centre(self) -> Array:
        """The value that a fitted curve is drawn through."""
        return self.numpyro().mean

    def innovations(self, value: Array) -> Innovations:
        """The width is that of a normal distribution with the same density at its centre."""
        centre = jnp.broadcast_to(self.centre(), value.shape)
        peak = self.log_density(centre)
        log_widths = -peak - np.log(2 * np.pi) / 2
        if not self.robust:
            return Innovations(value - centre, log_widths, jnp.ones(value.shape))
        deviance = 2 * jnp.abs(peak - self.log_density(value))
        squares = ((value - centre) * jnp.exp(-log_widths)) ** 2
        return Innovations(value - centre, log_widths, jnp.minimum((1 + deviance) / (1 + squares), 1))

    def is_measured(self, value: Array) -> Number:
        """False for a value that is only a limit."""
        return True

    def cdf(self, value: Array) -> Array:
        return self.numpyro().cdf(value)

    def log_cdf(self, value: Number) -> Array:
        """The log of the chance of `value` or less."""
        return self.log_tails(value)[0]

    def log_sf(self, value: Number) -> Array:
        """The log of the chance of more than `value`."""
        return self.log_tails(value)[1]

    def log_tails(self, value: Number) -> tails.Tails:
        """Both, at any value. They can be differentiated wherever they are finite."""
        value = jnp.asarray(value, dtype=float)
        lo, hi = self.ends()
        floor = -jnp.inf if lo is None else lo
        if self.discrete:
            value = jnp.floor(value)
            floor = floor - 0.5  # the lowest count has a chance of its own
        under = value <= floor
        over = value >= (jnp.inf if hi is None else hi)
        below, above = self._tails(jnp.where(under | over, _somewhere_between(lo, hi), value))
        return (
            jnp.where(under, -jnp.inf, jnp.where(over, 0.0, below)),
            jnp.where(over, -jnp.inf, jnp.where(under, 0.0, above)),
        )

    def _tails(self, value: Array) -> tails.Tails:
        """`log_tails` inside the support."""
        below = self.cdf(value)
        return tails.log(below), tails.log(1 - below)

    def ends(self) -> tuple[Number, Number]:
        """Those of the support, or None where it has none."""
        support = self.numpyro().support
        return getattr(support, "lower_bound", None), getattr(support, "upper_bound", None)

    def bounds(self) -> tuple[Number, Number] | None:
        """Limits of the support that a sweep can move."""
        return None

    def transform(self) -> Transform:
        raise InputError(
            f"{type(self).__name__} is a noise model and cannot be a prior: parameters are continuous. "
            "Sum a discrete unknown out of the likelihood, or fit once for each of its values."
        )

    def varied(self, width: Number, shift: Number) -> Self:
        """This prior made `width` times as wide and moved by about `shift` standard deviations."""
        return self

    def given(self, values: Mapping[str, Array]) -> Self:
        """This prior at the values of the unknowns that were declared before it."""
        return self

    def fault(self) -> str | None:
        """What is wrong with these arguments, which must be concrete."""
        for name, value in self.arguments.items():
            if not np.all(np.isfinite(value)):
                return f"its {name} must be finite"
            if name in self.positive and not np.all(np.asarray(value) > 0):
                return f"its {name} must be above zero"
        bounds = self.bounds()
        if bounds and not np.all(np.less(*bounds)):
            return "its lower bound must be below its upper bound"
        return None


def _flatten(distribution: Distribution) -> tuple[tuple, tuple[str, ...]]:
    return tuple(vars(distribution).values()), tuple(vars(distribution))


def _somewhere_between(lo: Number | None, hi: Number | None) -> Number:
    """It stands in for a value outside the support, whose NaN would otherwise reach the gradient."""
    if lo is None:
        return 0.0 if hi is None else hi - 1
    return lo + 1 if hi is None else (lo + hi) / 2


def _rebuild(cls: type[Distribution], names: tuple[str, ...], values: Iterable[Number]) -> Distribution:
    made = object.__new__(cls)
    vars(made).update(zip(names, values, strict=True))
    return made


def _written(value: Number) -> str:
    if value is None or isinstance(value, Distribution | jax.core.Tracer):
        return repr(value)
    return f"[{', '.join(map(_written, value))}]" if np.ndim(value) else f"{float(value):.12g}"
