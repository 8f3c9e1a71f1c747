"""Maps from free coordinates to a prior's support.

Each is scaled by its prior, so free coordinates are of order one whatever the units, and a parameter
whose prior depends on others is non-centred without the user's asking.

Floats are densest around zero. So a value is computed from whichever is nearer of its bounds and zero, and an
answer of order one keeps its digits under a prior of any width.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from numpyro.distributions import constraints
from numpyro.distributions import transforms as tf
from numpyro.distributions.transforms import Transform as Transform

# Within bounds of this size, a free coordinate resolves a value near zero to 1e-8. Beyond them, the
# coordinate is measured from the value zero and not from the prior's middle.
_VAST = 1e6
_REACH = 6.0  # of a prior, in units of its scale
# An artefact's free coordinate lies about this where it is present, and about zero where it is absent. Those
# are so far apart that no sampler's step leads from one to the other.
PRESENT = 40.0


def anywhere(centre: ArrayLike, scale: ArrayLike) -> Transform:
    return tf.AffineTransform(centre, scale)


def positive(typical: ArrayLike, spread: ArrayLike = 1.0) -> Transform:
    return tf.ComposeTransform([anywhere(jnp.log(typical), spread), tf.ExpTransform()])


def beyond(bound: ArrayLike, peak: ArrayLike, scale: ArrayLike) -> Transform:
    """Above `bound`, for a prior that reaches about `scale` from its `peak`."""
    distance = jnp.maximum(jnp.subtract(peak, bound), scale)
    vast = jnp.less(bound, -_VAST)
    origin = _origin(jnp.maximum(peak, jnp.add(bound, scale)), scale, vast)
    offset = jnp.log1p(jnp.where(vast, origin, 0.0) / jnp.where(vast, jnp.negative(bound), 1.0))
    return tf.ComposeTransform(
        [
            anywhere(offset, jnp.where(vast, scale / distance, 1.0)),
            _Beyond(jnp.asarray(bound), jnp.where(vast, jnp.negative(bound), distance)),
        ]
    )


def below(bound: Array, peak: Array, scale: Array) -> Transform:
    """It increases, as an ordered vector needs."""
    return tf.ComposeTransform([anywhere(0.0, -1.0), beyond(-bound, -peak, scale), anywhere(0.0, -1.0)])


def between(lo: Array, hi: Array) -> Transform:
    return _Between(lo, hi)


def around(lo: Array, hi: Array) -> Transform:
    return _Around(lo, hi)


def log_between(lo: Array, hi: Array) -> Transform:
    return tf.ComposeTransform([between(jnp.log(lo), jnp.log(hi)), tf.ExpTransform()])


def centred_between(lo: Array, hi: Array, centre: Array, scale: Array) -> Transform:
    """Like `between`, for a prior that fills only a small part of the interval."""
    margin = 0.5 * jnp.minimum(scale, hi - lo)
    whole = between(lo, hi)
    centre = jnp.clip(centre, lo + margin, hi - margin)
    spread = jnp.minimum(scale / (centre - lo) + scale / (hi - centre), 1.0)
    origin = _origin(centre, scale, jnp.minimum(-lo, hi) > _VAST)
    return tf.ComposeTransform([anywhere(whole.inv(origin), spread), whole])


def _origin(centre: Array, scale: ArrayLike, vast: Array) -> Array:
    """The value at which a free coordinate is zero."""
    return jnp.where(vast & (jnp.abs(centre) < _REACH * scale), 0.0, centre)


def simplex() -> Transform:
    return tf.StickBreakingTransform()


def correlated(mean: Array, covariance: Array) -> Transform:
    return tf.LowerCholeskyAffine(mean, jnp.linalg.cholesky(covariance))


def covariance_matrix(typical: Array) -> Transform:
    scale = jnp.sqrt(jnp.diagonal(typical))
    return tf.ComposeTransform([tf.biject_to(constraints.positive_definite), _ScaleCovariance(scale)])


def increasing(each: Transform) -> Transform:
    """An increasing vector whose elements all have the monotonic map `each`."""
    return tf.ComposeTransform([tf.OrderedTransform(), each])


def either(chosen: Array, first: Transform, second: Transform) -> Transform:
    return _Either(chosen, first, second)


def switched(size: Transform) -> Transform:
    return _Switched(size)


def is_present[T: (Array, np.ndarray)](z: T) -> T:
    """For an artefact's free coordinate."""
    return z > PRESENT / 2


def unswitched(z: np.ndarray, switched: np.ndarray) -> np.ndarray:
    """With each `switched` coordinate of order one, whether or not its artefact is present."""
    return z - PRESENT * (switched & is_present(z))


def constrain(transform: Transform, z: Array) -> tuple[Array, Array]:
    """The value at free coordinates `z`, and the log of the Jacobian determinant there."""
    value, intermediates = transform.call_with_intermediates(z)
    return value, jnp.sum(transform.log_abs_det_jacobian(z, value, intermediates))


class _Between(Transform):
    """The logistic function, stretched from `lo` to `hi`."""

    sign = 1

    def __init__(self, lo: Array, hi: Array) -> None:
        self.lo = lo
        self.hi = hi

    @property
    def codomain(self) -> constraints.Constraint:
        return constraints.interval(self.lo, self.hi)

    @property
    def _from_zero(self) -> Array:
        """Whether the coordinate is zero where the value is."""
        return (self.lo == -self.hi) | (jnp.minimum(-self.lo, self.hi) > _VAST)

    def _sides(self, x: Array) -> tuple[Array, Array, Array, Array]:
        """The bound on this side and the other, minus |x|, and the odds of the other's side at zero."""
        near = jnp.where(x < 0, self.lo, self.hi)
        far = jnp.where(x < 0, self.hi, self.lo)
        odds = jnp.where(self._from_zero, -near, 1.0) / jnp.where(self._from_zero, far, 1.0)
        return near, far, jnp.where(x < 0, x, -x), odds

    def __call__(self, x: Array) -> Array:
        near, far, inwards, odds = self._sides(x)
        odds *= jnp.exp(inwards)
        moved = jnp.where(self._from_zero, -near * jnp.expm1(inwards), (far - near) * odds) / (1 + odds)
        return jnp.where(self._from_zero, 0.0, near) + moved

    def _inverse(self, y: Array) -> Array:
        lo, hi = (jnp.where(self._from_zero, end, 1.0) for end in (self.lo, self.hi))
        own = jnp.where(self._from_zero, y, 0.0)
        return jnp.where(
            self._from_zero,
            jnp.log1p(-own / lo) - jnp.log1p(-own / hi),
            jnp.log((y - self.lo) / (self.hi - y)),
        )

    def log_abs_det_jacobian(self, x: Array, y: Array, intermediates: object = None) -> Array:
        _, _, inwards, odds = self._sides(x)
        return jnp.log((self.hi - self.lo) * odds) + inwards - 2 * jnp.log1p(odds * jnp.exp(inwards))

    def tree_flatten(self) -> tuple:
        return (self.lo, self.hi), (("lo", "hi"), {})


class _Around(_Between):
    """Values that are whole turns apart have the same coordinate."""

    def _inverse(self, y: Array) -> Array:
        return super()._inverse(y - (self.hi - self.lo) * jnp.floor((y - self.lo) / (self.hi - self.lo)))


class _Beyond(Transform):
    """`bound + distance * exp(x)`. If the bound is vastly below zero, `distance` must lead back to zero."""

    sign = 1

    def __init__(self, bound: Array, distance: Array) -> None:
        self.bound = bound
        self.distance = distance

    @property
    def codomain(self) -> constraints.Constraint:
        return constraints.greater_than(self.bound)

    def __call__(self, x: Array) -> Array:
        return jnp.where(
            self.bound < -_VAST, self.distance * jnp.expm1(x), self.bound + self.distance * jnp.exp(x)
        )

    def _inverse(self, y: Array) -> Array:
        vast = self.bound < -_VAST
        return jnp.where(
            vast,
            jnp.log1p(jnp.where(vast, y, 0.0) / self.distance),
            jnp.log((y - self.bound) / self.distance),
        )

    def log_abs_det_jacobian(self, x: Array, y: Array, intermediates: object = None) -> Array:
        return jnp.log(self.distance) + x

    def tree_flatten(self) -> tuple:
        return (self.bound, self.distance), (("bound", "distance"), {})


class _Either(Transform):
    sign = 1

    def __init__(self, chosen: Array, first: Transform, second: Transform) -> None:
        self.chosen = chosen
        self.first = first
        self.second = second

    def __call__(self, x: Array) -> Array:
        return jnp.where(self.chosen, self.first(x), self.second(x))

    def _inverse(self, y: Array) -> Array:
        first = self.first.inv(jnp.where(self.chosen, y, self.first(jnp.zeros(()))))
        second = self.second.inv(jnp.where(self.chosen, self.second(jnp.zeros(())), y))
        return jnp.where(self.chosen, first, second)

    def log_abs_det_jacobian(self, x: Array, y: Array, intermediates: object = None) -> Array:
        first, second = (each.log_abs_det_jacobian(x, each(x)) for each in (self.first, self.second))
        return jnp.where(self.chosen, first, second)

    def tree_flatten(self) -> tuple:
        return (self.chosen, self.first, self.second), (("chosen", "first", "second"), {})


class _Switched(Transform):
    """Zero for a coordinate near zero, and for one near `PRESENT` the size that its distance from that gives.

    Where the value is zero the coordinate has no effect, and is given a standard normal density in place of
    a Jacobian (Carlin and Chib, 1995).
    """

    sign = 1

    def __init__(self, size: Transform) -> None:
        self.size = size

    def _of_size(self, x: Array) -> Array:
        return jnp.where(is_present(x), x - PRESENT, 0.0)

    def __call__(self, x: Array) -> Array:
        return jnp.where(is_present(x), self.size(self._of_size(x)), 0.0)

    def _inverse(self, y: Array) -> Array:
        size = jnp.where(y == 0, self.size(jnp.zeros(())), y)
        return jnp.where(y == 0, 0.0, PRESENT + self.size.inv(size))

    def log_abs_det_jacobian(self, x: Array, y: Array, intermediates: object = None) -> Array:
        _, if_present = constrain(self.size, self._of_size(x))
        return jnp.where(is_present(x), if_present, -(x**2 + np.log(2 * np.pi)) / 2)

    def tree_flatten(self) -> tuple:
        return (self.size,), (("size",), {})


class _ScaleCovariance(Transform):
    domain = codomain = constraints.positive_definite

    def __init__(self, scale: Array) -> None:
        self.scale = scale

    def __call__(self, x: Array) -> Array:
        return x * jnp.outer(self.scale, self.scale)

    def _inverse(self, y: Array) -> Array:
        return y / jnp.outer(self.scale, self.scale)

    def log_abs_det_jacobian(self, x: Array, y: Array, intermediates: object = None) -> Array:
        return jnp.full(x.shape[:-2], (self.scale.size + 1) * jnp.sum(jnp.log(self.scale)))

    def tree_flatten(self) -> tuple:
        return (self.scale,), (("scale",), {})
