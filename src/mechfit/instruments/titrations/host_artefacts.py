"""What goes wrong when a host is titrated with a guest. Where an artefact is absent, it changes nothing."""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array, lax

from mechfit.language.continuous import LogNormal, LogUniform, Normal
from mechfit.language.recorder import Recorder
from mechfit.physics.scheme import Scheme

_TIGHTER = 100  # an impurity's affinity over the guest's; one that is much weaker does no harm
_SIDE_REACTIONS = "second_guest", "host_dimer", "impurity"
_LEAST_FREE = 1e-30  # of the host, where the search for its free share begins
_HALVINGS = 52  # of that range's logarithm, which leave an error of 1e-14


def has_side_reactions(m: Recorder, scheme: Scheme) -> bool:
    """Those are allowed for beside one-to-one binding. Any other scheme says for itself what forms."""
    is_one_to_one = [scheme.order(step) for step in scheme.steps] == [2]
    return is_one_to_one and any(map(m.allows, _SIDE_REACTIONS))


def with_side_reactions(m: Recorder, host: Array, guest: Array, Kd: Array) -> tuple[Array, list[Array]]:
    """The share of the host that holds a guest, and the shares that are in each other species."""
    # It is from a tenth to four fifths filled at the end. A tighter one could pass for the first.
    reach = m.artefact(
        "second_guest",
        LogUniform(0.1, 4),
        probability=0.15,
        label="A second guest",
        about="the complex binds another guest more weakly, and Kd is that of the first",
        size="about the most guest over the second dissociation constant",
        control="Titrate to a larger excess of guest, and at another concentration of the host.",
    )
    # Kd over the second constant, which is at most the quarter that two equal sites give.
    second = reach * Kd / (guest.max() + 4 * reach * Kd)
    # From a twentieth to a half of the free host is in dimers.
    pairing = m.artefact(
        "host_dimer",
        LogNormal(0.15, 0.9),
        probability=0.05,
        label="A host that dimerises",
        about="the free host pairs with itself, which competes with the guest",
        size="host's concentration over the dimer's dissociation constant",
        control="Dilute the host alone, and see whether its signals move.",
    )
    # A guest is usually 95 to 99.8% pure, and what is left seldom binds tightly.
    impurity = m.artefact(
        "impurity",
        LogUniform(0.002, 0.05),
        probability=0.05,
        label="An impurity in the guest",
        about="something that comes with the guest binds the host far more tightly",
        size="amount of the impurity over that of the guest",
        control="Purify the guest again, or titrate another batch.",
    )

    def bound(free: Array) -> list[Array]:
        """The host in each species, given the free host. The guest's own balance is then a quadratic."""
        linear = Kd + free
        guest_over_Kd = 2 * guest / (linear + jnp.sqrt(linear**2 + 8 * second * free * guest))
        return [
            free * guest_over_Kd,
            free * second * guest_over_Kd**2,
            2 * pairing * free**2 / host.max(),
            impurity * guest * free / (free + Kd / _TIGHTER),
        ]

    singly, *others = bound(_free_host(lambda free: free + sum(bound(free)) - host, host))
    allowed = [each / host for each, name in zip(others, _SIDE_REACTIONS, strict=True) if m.allows(name)]
    return (singly + others[0]) / host, allowed


def _free_host(excess: Callable[[Array], Array], host: Array) -> Array:
    """Where `excess` rises through zero. Bisection compiles far faster than a `Scheme` of four steps does."""

    def bisected(excess: Callable[[Array], Array], most: Array) -> Array:
        def halved(_: int, ends: tuple[Array, Array]) -> tuple[Array, Array]:
            low, high = ends
            middle = jnp.sqrt(low * high)
            is_too_much = excess(middle) > 0
            return jnp.where(is_too_much, low, middle), jnp.where(is_too_much, middle, high)

        return lax.fori_loop(0, _HALVINGS, halved, (_LEAST_FREE * most, most))[1]

    return lax.custom_root(excess, host, bisected, lambda slope, miss: miss / slope(jnp.ones_like(miss)))


def stock_factor(m: Recorder) -> Array:
    # A few milligrams of a guest that is damp, solvated or not all dissolved are off by a tenth or a fifth.
    error = m.artefact(
        "stock",
        Normal(0, 0.15),
        probability=0.1,
        label="A large error in the guest's stock",
        about="the guest's concentration is further off than a careful weighing would leave it",
        size="logarithm of the true concentration over the stated one",
        control="Check the stock against an internal standard.",
    )
    return jnp.exp(error)


def medium_effect(m: Recorder) -> Array:
    # Tens of millimolar of a salt or an aromatic guest move any signal by a part of what binding does.
    return m.artefact(
        "nonspecific",
        LogNormal(0.15, 0.8),
        probability=0.15,
        label="A non-specific change",
        about="the signals also move in proportion to the guest, as it changes the medium",
        size="change at the most guest, as a share of a signal's range",
        control="Titrate a similar compound that cannot bind, or keep the ionic strength constant.",
    )


def exchange_scatter(m: Recorder, filled: Array) -> Array:
    """Of the share that seems to be filled. Exchange broadens a peak in proportion to both forms' shares."""
    # Most common where Kd is 1 to 100 µM. A broad peak is placed to within 2 to 20% of its whole move.
    size = m.artefact(
        "exchange",
        LogNormal(0.06, 0.6),
        probability=0.1,
        label="Exchange that is not quite fast",
        about="near half saturation the peaks are broad, and do not lie at the mean of the two forms",
        size="scatter at half saturation, as a share of the signals' range",
        control="Compare the peaks' widths along the titration, or repeat it warmer or at a lower field.",
    )
    return 4 * size * filled * (1 - filled)


def addition_variances(m: Recorder, filled: Array) -> Array | None:
    """Of each addition's step in a signal, in units of that signal's range. The later ones inherit it."""
    if not m.allows("additions"):
        return None
    # A microlitre syringe delivers to within 2 to 15%. A longer tail would let this stand in for any misfit.
    error = m.artefact(
        "additions",
        LogUniform(0.02, 0.15),
        probability=0.15,
        label="Errors that add up",
        about="each addition's error stays in the sample, and moves all the later signals",
        size="relative error of one addition",
        control="Make each point as a sample of its own, or integrate a signal of the guest.",
    )
    return (error * jnp.diff(filled, prepend=filled[:1])) ** 2
