"""Distributions of one real number. Arguments broadcast, so each also serves for a vector."""

import math
from typing import Self

import jax.numpy as jnp
import numpyro.distributions as nd
from jax import Array, random

from mechfit.language import tails, transforms
from mechfit.language.distribution import Distribution, Number, Shape
from mechfit.language.transforms import Transform


def _moved_bounds(lo: Number, hi: Number, width: Number, shift: Number) -> tuple[Array, Array]:
    sd = (hi - lo) / 12**0.5
    growth = (hi - lo) * (width - 1) / 2
    return lo + shift * sd - growth, hi + shift * sd + growth


def _rescaled(scale: Number, width: Number, shift: Number) -> Array:
    """A prior that starts at zero has only its scale to move."""
    return scale * width * (1 + shift / 2)


class Uniform(Distribution):
    """All values from `lo` to `hi` are equally likely."""

    lo: Number
    hi: Number

    def numpyro(self) -> nd.Distribution:
        return nd.Uniform(self.lo, self.hi, validate_args=False)

    def bounds(self) -> tuple[Number, Number]:
        return self.lo, self.hi

    def transform(self) -> Transform:
        return transforms.between(self.lo, self.hi)

    def varied(self, width: Number, shift: Number) -> Self:
        # Signs and shares are physical limits, not opinions: a bound never crosses zero (it goes at most
        # half way there), and one inside [0, 1] never passes 1.
        lo, hi = _moved_bounds(self.lo, self.hi, width, shift)
        lo = jnp.where(self.lo >= 0, jnp.maximum(lo, self.lo / 2), lo)
        hi = jnp.where(self.hi <= 0, jnp.minimum(hi, self.hi / 2), hi)
        return type(self)(lo, jnp.where((self.lo >= 0) & (self.hi <= 1), jnp.minimum(hi, 1.0), hi))


class LogUniform(Distribution):
    """All orders of magnitude from `lo` to `hi` are equally likely."""

    lo: Number
    hi: Number
    positive = ("lo", "hi")

    def numpyro(self) -> nd.Distribution:
        return nd.LogUniform(self.lo, self.hi, validate_args=False)

    def bounds(self) -> tuple[Number, Number]:
        return self.lo, self.hi

    def transform(self) -> Transform:
        return transforms.log_between(self.lo, self.hi)

    def varied(self, width: Number, shift: Number) -> Self:
        span = jnp.log(self.hi) - jnp.log(self.lo)
        down, up = _moved_bounds(0.0, span, width, shift)
        return type(self)(self.lo * jnp.exp(down), self.hi * jnp.exp(up - span))


class Circular(Distribution):
    """An angle, or any quantity that repeats itself: all values are equally likely, and `hi` is `lo` again.

    Its draws are reported within the one turn that is centred on them, so an interval may pass `lo` or `hi`.
    """

    lo: Number = -math.pi
    hi: Number = math.pi
    circular = True

    def numpyro(self) -> nd.Distribution:
        return nd.Uniform(self.lo, self.hi, validate_args=False)

    def log_density(self, value: Array) -> Array:
        return jnp.zeros_like(value) - jnp.log(self.hi - self.lo)

    def contains(self, value: Array) -> Array:
        return jnp.isfinite(value)

    def transform(self) -> Transform:
        return transforms.around(self.lo, self.hi)

    def fault(self) -> str | None:
        return Uniform(self.lo, self.hi).fault()


class Normal(Distribution):
    """The Gaussian distribution, with the standard deviation `sd`."""

    mean: Number
    sd: Number
    positive = ("sd",)
    normals = 1

    def numpyro(self) -> nd.Distribution:
        return nd.Normal(self.mean, self.sd, validate_args=False)

    def of_normals(self, normals: Array) -> Array:
        return self.mean + self.sd * normals[0]

    def cdf(self, value: Array) -> Array:
        return tails.normal_cdf((value - self.mean) / self.sd)

    def _tails(self, value: Array) -> tails.Tails:
        return tails.normal((value - self.mean) / self.sd)

    def transform(self) -> Transform:
        return transforms.anywhere(self.mean, self.sd)

    def varied(self, width: Number, shift: Number) -> Self:
        return type(self)(self.mean + shift * self.sd, self.sd * width)


class StudentT(Distribution):
    """Like Normal, with tails that tolerate outliers; `df` near 4 is usual."""

    df: Number
    median: Number
    scale: Number
    positive = ("df", "scale")
    robust = True

    def numpyro(self) -> nd.Distribution:
        return nd.StudentT(self.df, self.median, self.scale, validate_args=False)

    def draw(self, key: Array, shape: Shape) -> Array:
        return self.median + self.scale * self._standard_from(*random.uniform(key, (2, *shape)))

    def _standard_from(self, u: Array, v: Array) -> Array:
        """Bailey's (1994) polar method. NumPyro's has a loop, which takes seconds to compile."""
        return jnp.sqrt(self.df * jnp.expm1(-2 / self.df * jnp.log1p(-u))) * jnp.cos(2 * jnp.pi * v)

    def _tails(self, value: Array) -> tails.Tails:
        return tails.student(self.df, (value - self.median) / self.scale)

    def centre(self) -> Array:
        return jnp.broadcast_to(self.median, self.shape)

    def transform(self) -> Transform:
        return transforms.anywhere(self.median, self.scale)

    def varied(self, width: Number, shift: Number) -> Self:
        return type(self)(self.df, self.median + shift * self.scale, self.scale * width)


class Laplace(Distribution):
    """A sharp peak, whose density falls as exp(-|value - median| / scale)."""

    median: Number
    scale: Number
    positive = ("scale",)
    robust = True

    def numpyro(self) -> nd.Distribution:
        return nd.Laplace(self.median, self.scale, validate_args=False)

    def _tails(self, value: Array) -> tails.Tails:
        return tails.laplace((value - self.median) / self.scale)

    def centre(self) -> Array:
        return jnp.broadcast_to(self.median, self.shape)

    def transform(self) -> Transform:
        return transforms.anywhere(self.median, self.scale)

    def varied(self, width: Number, shift: Number) -> Self:
        return type(self)(self.median + shift * self.scale, self.scale * width)


class Cauchy(Laplace):
    """A peak with very heavy tails. Half of it lies within `scale` of the median."""

    def numpyro(self) -> nd.Distribution:
        return nd.Cauchy(self.median, self.scale, validate_args=False)

    def _tails(self, value: Array) -> tails.Tails:
        return tails.cauchy((value - self.median) / self.scale)


class LogNormal(Distribution):
    """A positive value whose natural logarithm is normal. `sd_of_log=0.1` is an error of about 10%."""

    median: Number
    sd_of_log: Number
    positive = ("median", "sd_of_log")

    def numpyro(self) -> nd.Distribution:
        return nd.LogNormal(jnp.log(self.median), self.sd_of_log, validate_args=False)

    def _tails(self, value: Array) -> tails.Tails:
        return tails.normal(jnp.log(value / self.median) / self.sd_of_log)

    def centre(self) -> Array:
        return jnp.broadcast_to(self.median, self.shape)

    def transform(self) -> Transform:
        return transforms.positive(self.median, self.sd_of_log)

    def varied(self, width: Number, shift: Number) -> Self:
        return type(self)(self.median * jnp.exp(shift * self.sd_of_log), self.sd_of_log * width)


class TruncatedNormal(Distribution):
    """Normal(mean, sd) cut to lie above `lo`, below `hi`, or both."""

    mean: Number
    sd: Number
    lo: Number = None
    hi: Number = None
    positive = ("sd",)

    def numpyro(self) -> nd.Distribution:
        return nd.TruncatedNormal(self.mean, self.sd, low=self.lo, high=self.hi, validate_args=False)

    def transform(self) -> Transform:
        if self.lo is not None and self.hi is not None:
            return transforms.centred_between(self.lo, self.hi, self.mean, self.sd)
        if self.lo is not None:
            return transforms.beyond(self.lo, self.mean, self.sd)
        return transforms.below(self.hi, self.mean, self.sd)

    def varied(self, width: Number, shift: Number) -> Self:
        return type(self)(self.mean + shift * self.sd, self.sd * width, self.lo, self.hi)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lo is None and self.hi is None:
            raise TypeError("TruncatedNormal needs lo, hi or both; with neither, use Normal")

    def fault(self) -> str | None:
        lo = self.hi - 1 if self.lo is None else self.lo
        return (
            Normal(self.mean, self.sd).fault() or Uniform(lo, lo + 1 if self.hi is None else self.hi).fault()
        )


class HalfNormal(Distribution):
    """The positive half of Normal(0, scale)."""

    scale: Number
    positive = ("scale",)

    def numpyro(self) -> nd.Distribution:
        return nd.HalfNormal(self.scale, validate_args=False)

    def _tails(self, value: Array) -> tails.Tails:
        return tails.folded(tails.normal(value / self.scale))

    def transform(self) -> Transform:
        return transforms.positive(self.scale)

    def varied(self, width: Number, shift: Number) -> Self:
        return type(self)(_rescaled(self.scale, width, shift))


class HalfCauchy(HalfNormal):
    """The positive half of Cauchy(0, scale)."""

    def numpyro(self) -> nd.Distribution:
        return nd.HalfCauchy(self.scale, validate_args=False)

    def _tails(self, value: Array) -> tails.Tails:
        return tails.folded(tails.cauchy(value / self.scale))

    def centre(self) -> Array:
        return self.scale


class HalfStudentT(Distribution):
    """The positive half of StudentT(df, 0, scale)."""

    df: Number
    scale: Number
    positive = ("df", "scale")

    @property
    def _whole(self) -> StudentT:
        return StudentT(self.df, 0.0, self.scale)

    def numpyro(self) -> nd.Distribution:
        return nd.FoldedDistribution(self._whole.numpyro(), validate_args=False)

    def draw(self, key: Array, shape: Shape) -> Array:
        return jnp.abs(self._whole.draw(key, shape))

    def _tails(self, value: Array) -> tails.Tails:
        return tails.folded(self._whole._tails(value))

    def cdf(self, value: Array) -> Array:
        return jnp.exp(self.log_cdf(value))

    def centre(self) -> Array:
        """The median, to 2% from one degree of freedom up (Abramowitz and Stegun 26.7.5)."""
        return self.scale * (0.6745 + 0.2453 / self.df + 0.0795 / self.df**2)

    def transform(self) -> Transform:
        return transforms.positive(self.scale)

    def varied(self, width: Number, shift: Number) -> Self:
        return type(self)(self.df, _rescaled(self.scale, width, shift))


class Exponential(Distribution):
    """A positive value with the mean `1 / rate`."""

    rate: Number
    positive = ("rate",)

    def numpyro(self) -> nd.Distribution:
        return nd.Exponential(self.rate, validate_args=False)

    def _tails(self, value: Array) -> tails.Tails:
        return tails.rest(-self.rate * value), -self.rate * value

    def transform(self) -> Transform:
        return transforms.positive(1 / self.rate)

    def varied(self, width: Number, shift: Number) -> Self:
        return type(self)(self.rate / _rescaled(1.0, width, shift))


class Gamma(Distribution):
    """A positive value with the mean `alpha / rate`."""

    alpha: Number
    rate: Number
    positive = ("alpha", "rate")

    def numpyro(self) -> nd.Distribution:
        return nd.Gamma(self.alpha, self.rate, validate_args=False)

    def _tails(self, value: Array) -> tails.Tails:
        return tails.gamma(self.alpha, self.rate * value)

    def transform(self) -> Transform:
        return transforms.positive(self.alpha / self.rate, jnp.minimum(self.alpha**-0.5, 1.0))

    def varied(self, width: Number, shift: Number) -> Self:
        move = jnp.exp(shift * jnp.minimum(self.alpha**-0.5, 1.0))
        return type(self)(self.alpha / width**2, self.rate / width**2 / move)


class InverseGamma(Distribution):
    """A positive value whose reciprocal is Gamma(alpha, rate=scale)."""

    alpha: Number
    scale: Number
    positive = ("alpha", "scale")

    def numpyro(self) -> nd.Distribution:
        return nd.InverseGamma(self.alpha, self.scale, validate_args=False)

    def _tails(self, value: Array) -> tails.Tails:
        return tails.gamma(self.alpha, self.scale / value)[::-1]

    def centre(self) -> Array:
        """Near the median. There may be no mean."""
        return self.scale / self.alpha * jnp.exp(1 / (3 * self.alpha))

    def transform(self) -> Transform:
        return transforms.positive(self.scale / self.alpha, jnp.minimum(self.alpha**-0.5, 1.0))

    def varied(self, width: Number, shift: Number) -> Self:
        return type(self)(*Gamma(self.alpha, self.scale).varied(width, -shift).arguments.values())


class Beta(Distribution):
    """A share between 0 and 1, with the mean `a / (a + b)`. Beta(1, 1) is uniform."""

    a: Number
    b: Number
    positive = ("a", "b")

    def numpyro(self) -> nd.Distribution:
        return nd.Beta(self.a, self.b, validate_args=False)

    def _tails(self, value: Array) -> tails.Tails:
        return tails.beta(self.a, self.b, value)

    def transform(self) -> Transform:
        mean = self.a / (self.a + self.b)
        sd = jnp.sqrt(mean * (1 - mean) / (self.a + self.b + 1))
        return transforms.centred_between(jnp.zeros(()), jnp.ones(()), mean, sd)

    def varied(self, width: Number, shift: Number) -> Self:
        tilt = jnp.exp(0.5 * shift * jnp.minimum(jnp.sqrt(1 / self.a + 1 / self.b), 1.5))
        return type(self)(self.a * tilt / width**2, self.b / tilt / width**2)


class Fixed(Distribution):
    """Not a distribution: the parameter is held at `value` and is not fitted."""

    value: Number

    @property
    def shape(self) -> tuple[int, ...]:
        return jnp.shape(self.value)
