"""What the tests of every family of instruments share."""

import dataclasses
import functools
import re

import jax
import numpy as np

import mechfit as mf

R = 1.987204e-3  # kcal/mol/K


def disguised(name):
    """Nothing of the name shows, but names keep their order, so that both fits can use one compilation."""
    return f"q{name.encode().hex()}"


def undisguised(text):
    return re.sub(r"q((?:[3-7][0-9a-f])+)", lambda found: bytes.fromhex(found[1]).decode(), text)


class _Renaming:
    def __init__(self, m):
        self._m = m

    def __getattr__(self, call):
        method = getattr(self._m, call)
        if call not in ("param", "nuisance", "derive"):
            return method
        return lambda name, *given, **named: method(disguised(name), *given, **named)


def renamed(name):
    """A built-in model in which every quantity has another name, those of its instrument included."""
    model = mf.models()[name]

    @functools.wraps(model.function)
    def function(m, data, **options):
        model.function(_Renaming(m), data, **options)

    return dataclasses.replace(model, function=function, stamp="", file=None)


def fit(model, data, **arguments):
    return mf.fit(model, data, sweep=False, ess=2000, **arguments)


def warnings(result):
    return {each.check for each in result.findings if each.level != "info"}


def covers(result, truth):
    found = result.summary["parameters"]
    return all(found[name]["q2.5"] < value < found[name]["q97.5"] for name, value in truth.items())


def assert_only_the_names_differ(usual, other):
    def said(result):
        return [(each.level, each.check, undisguised(each.message)) for each in result.findings]

    def remarks(result):
        found = result.summary["parameters"]
        return {undisguised(key): (each.get("withheld"), "limit" in each) for key, each in found.items()}

    assert not usual.summary["parameters"].keys() & other.summary["parameters"].keys()
    assert other.verdict == usual.verdict
    assert said(other) == said(usual)
    assert remarks(other) == remarks(usual)
    chief = usual.summary["model"]["headline"]
    assert chief
    assert [*map(undisguised, other.summary["model"]["headline"])] == chief
    # No message keeps a chief name of the built-in model as fixed text.
    words = {word for each in other.findings for word in re.findall(r"\w+", each.message)}
    assert not words & set(chief) - {"midpoint"}


def predicted(model, data, values, **settings):
    """The curves at these values of the unknowns, before any noise. The others have their priors' middles."""
    density = mf.density(model, data, settings=settings, priors={k: mf.Fixed(v) for k, v in values.items()})

    @jax.jit
    def middle(z):
        (trace,) = density.program.traces(density.inputs, "free", z)
        return trace.observations[0].noise.centre()

    return np.ravel(middle(np.zeros(density.dim)))[: data.rows]  # without any padding


def log_likelihood(model, data, values, **arguments):
    """At these values of all the unknowns."""
    priors = {name: mf.Fixed(value) for name, value in values.items()}
    (name, value), *_ = values.items()
    priors[name] = mf.Normal(value, 1e-6)  # a fit needs one unknown
    density = mf.density(model, data, priors=priors, **arguments)
    assert density.dim == 1, list(density.variables)
    return float(density.log_terms(np.array([[0.0]]))[0][0])
