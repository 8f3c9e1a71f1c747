"""Priors for one experiment, such as `offset[run2]`, in a variable whose other experiments keep theirs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.errors import InputError
from mechfit.keys import Key
from mechfit.language import transforms
from mechfit.language.continuous import Fixed, Normal
from mechfit.language.distribution import Distribution, Number, Shape
from mechfit.language.transforms import Transform


def split_key(text: str) -> tuple[str, str | None]:
    """`name[target]` as a user wrote it. Anything else is a plain name, however malformed."""
    key = Key(text)
    if key.label and text == Key.of(key.name, key.label):
        return key.name, key.label
    return text, None


class _Pinned(Normal):
    """Stands for Fixed where other experiments fit the same variable, so that all have a coordinate."""

    def varied(self, width: Number, shift: Number) -> Self:
        return self

    def __repr__(self) -> str:
        return repr(Fixed(self.mean))


class Either(Distribution):
    """The `first` prior where `chosen` is 1, and otherwise the `second`."""

    chosen: Number
    first: Distribution
    second: Distribution

    def _pick(self, first: Number, second: Number) -> Array:
        return jnp.where(self.chosen > 0, first, second)

    def _each(self, method: str, value: Array) -> Array:
        """The other prior is asked about a value of its own, or its NaN would reach the gradient."""
        first, second = (each.transform()(jnp.zeros(())) for each in (self.first, self.second))
        return self._pick(
            getattr(self.first, method)(self._pick(value, first)),
            getattr(self.second, method)(self._pick(second, value)),
        )

    @property
    def family(self) -> str:
        return "Each experiment's own"

    @property
    def shape(self) -> Shape:
        return jnp.broadcast_shapes(self.first.shape, self.second.shape)

    def log_density(self, value: Array) -> Array:
        return self._each("log_density", value)

    def contains(self, value: Array) -> Array:
        return self._each("contains", value)

    def draw(self, key: Array, shape: Shape) -> Array:
        return self._pick(self.first.draw(key, shape), self.second.draw(key, shape))

    def ends(self) -> tuple[Number, Number]:
        lo, hi = (
            None if a is None or b is None else self._pick(a, b)
            for a, b in zip(self.first.ends(), self.second.ends(), strict=True)
        )
        return lo, hi

    def transform(self) -> Transform:
        return transforms.either(self.chosen > 0, self.first.transform(), self.second.transform())

    def varied(self, width: Number, shift: Number) -> Self:
        return type(self)(self.chosen, self.first.varied(width, shift), self.second.varied(width, shift))

    def fault(self) -> str | None:
        return (self.first if self.chosen else self.second).fault()

    def __repr__(self) -> str:
        return repr(self.first if np.all(self.chosen) else self.second)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Particular:
    """One variable's priors. The first axis of each array runs over the experiments."""

    families: tuple[Distribution, ...]
    chosen: tuple[Number, ...]  # for each family, 1 for the experiments that have it
    general: Distribution | None  # for the rest, if not the model's own
    complete: bool = field(metadata={"static": True})  # there is no rest
    index: Number = None  # of the experiment that is being traced

    def over(self, stated: Distribution) -> Distribution:
        families, chosen = jax.tree.map(lambda x: jnp.asarray(x)[self.index], (self.families, self.chosen))
        prior = families[0] if self.complete else self.general or stated
        for own, flag in zip(families, chosen, strict=True):
            prior = _joined(flag, own, prior)
        return prior


def _joined(chosen: Array, first: Distribution, second: Distribution) -> Distribution:
    if len({jax.tree.structure(each) for each in (first, second)}) == 1:
        return jax.tree.map(lambda a, b: jnp.where(chosen > 0, a, b), first, second)
    if any(each.event_ndim or each.circular for each in (first, second)):
        raise InputError(f"The priors {first.family} and {second.family} cannot be mixed. Use one family.")
    first, second = (
        _Pinned(each.value, 1e-9 * jnp.where(each.value == 0, 1e-6, jnp.abs(each.value)))
        if isinstance(each, Fixed)
        else each
        for each in (first, second)
    )
    return Either(chosen, first, second)


def gathered(
    priors: Mapping[str, Distribution], experiments: Sequence[str]
) -> dict[str, Distribution | Particular]:
    """By variable, where `priors` may also be by variable and experiment."""
    general = {key: prior for key, prior in priors.items() if not Key(key).label}
    found: dict[str, Distribution | Particular] = dict(general)
    for name in dict.fromkeys(Key(key).name for key in priors if key not in general):
        own = [priors.get(Key.of(name, experiment)) for experiment in experiments]
        found[name] = _particular(own, general.get(name))
    return found


def _particular(own: list[Distribution | None], general: Distribution | None) -> Particular:
    """Priors of one family and shape are stacked. An experiment that has another gets a stand-in there."""
    forms = [each and (jax.tree.structure(each), *map(np.shape, jax.tree.leaves(each))) for each in own]
    families = []
    chosen = []
    for form in dict.fromkeys(filter(None, forms)):
        stand_in = own[forms.index(form)]
        rows = [prior if its == form else stand_in for prior, its in zip(own, forms, strict=True)]
        families.append(jax.tree.map(lambda *leaves: np.stack(leaves), *rows))
        chosen.append(np.array([its == form for its in forms], float))
    return Particular(tuple(families), tuple(chosen), general, complete=all(forms))


def within(priors: Mapping[str, Any], index: Number) -> dict[str, Any]:
    """As one experiment sees them."""
    return {
        name: replace(each, index=index) if isinstance(each, Particular) else each
        for name, each in priors.items()
    }
