"""Titrations and mechanisms in time. An answer that is not published is computed with help that the engine
does not get."""

import csv
import dataclasses

import emcee
import numpy as np
from cases import ITC_CASES, itc_case, shared, wide_offset
from scipy import special, stats

import mechfit as mf
from mechfit.language.predict import predict
from yardstick.judging import Answer, Case, summarised

NAMES = "dG", "dH", "cell", "syringe", "offset", "sigma"


def published(name):
    def answer():
        expected = itc_case(name)[1]
        return Answer(expected["posterior"], expected["log_evidence"], error=0.05)

    return Case(lambda: mf.density(**itc_case(name)[0]), answer)


def by_emcee(problem, known):
    """One long ensemble, which starts at the `known` best or true values."""

    def answer():
        density = problem()
        rng = np.random.default_rng(0)
        best = density.free_coordinates({name: np.array([value]) for name, value in known().items()})
        start = np.clip(best, -3, 3) + 1e-3 * rng.normal(size=(256, density.dim))
        moves = [(emcee.moves.DEMove(), 0.7), (emcee.moves.DEMove(gamma0=0.15), 0.3)]
        sampler = emcee.EnsembleSampler(*start.shape, density.log_density, moves=moves, vectorize=True)
        sampler.run_mcmc(
            emcee.State(start, random_state=np.random.RandomState(0).get_state()), 300, thin_by=10
        )
        values = density.values(sampler.get_chain(discard=120, flat=True))
        return Answer({variable.name: summarised(values[variable.name]) for variable in density.program.free})

    return Case(problem, answer, 360)


def with_flat_priors(data):
    """They make the deepest funnel where nothing binds."""
    (run,) = mf.density("itc", data).experiments.values()
    return mf.density("itc", data, priors={"dH": mf.Uniform(-100, 100), "offset": wide_offset(run)})


def three_shots():
    run = mf.models()["itc"].example.experiment
    return with_flat_priors(
        dataclasses.replace(run, volume=np.full(4, 9.0), heat=np.array([-50.0, -52, -30, -4]))
    )


@np.errstate(all="ignore")
def with_little_binding(problem):
    """The heats are linear in dH and the offset, which the engine is not told. Here the binding constant and
    the concentrations come from their priors, and those two from a robust regression."""
    rng = np.random.default_rng(0)
    run = next(iter(problem.experiments.values()))
    kept = []
    noise = stats.t(4, 0, 2)
    heat = run.heat[run.used]
    errors = 0 if run.heat_error is None else run.heat_error[run.used]
    count = 20_000
    for at in range(100):
        values = problem.values(problem.draw_prior(rng, count))
        logs = noise.rvs(count, rng)
        values["sigma"] = np.exp(logs)
        z = problem.free_coordinates(values | {"dH": np.ones(count), "offset": np.zeros(count)})
        shape = predict(problem, z, rng).observables["heat"].centre[:, run.used]
        design = np.stack([shape, np.ones_like(shape)], axis=-1)
        width = np.hypot(values["sigma"][:, None], errors)
        weights = width**-2 + 0 * shape
        for _ in range(4):
            weighted = design.mT * weights[:, None]
            precision = (weighted @ design) * (1 + 1e-12 * np.eye(2)) + np.eye(2) / 60**2
            best = np.linalg.solve(precision, weighted @ heat[:, None])
            weights = 4 / (4 * width**2 + (heat - (design @ best)[..., 0]) ** 2)
        white = stats.multivariate_t(np.zeros(2), 1.5, df=3)
        root = np.linalg.cholesky(precision)
        steps = white.rvs(count, rng)
        values["dH"], values["offset"] = (best + np.linalg.solve(root.mT, steps[..., None]))[..., 0].T
        z, log_priors, _ = problem.at_values(values)
        log_weights = problem.log_terms(z)[0] + sum(log_priors[name] for name in ("dH", "offset", "sigma"))
        log_weights -= noise.logpdf(logs) - logs + white.logpdf(steps) + np.linalg.slogdet(root)[1]
        log_weights = np.where(np.isfinite(log_weights), log_weights, -np.inf)
        if at < 2:
            shares = special.softmax(log_weights)
            mean = shares @ logs
            noise = stats.t(4, mean, np.sqrt(shares @ (logs - mean) ** 2))
            continue
        kept.append([log_weights, *(values[name] for name in NAMES)])
        log_weights, *drawn = np.hstack(kept)
        shares = special.softmax(log_weights)
        if 1 / np.sum(shares**2) > 20_000:
            found = {name: summarised(each, shares) for name, each in zip(NAMES, drawn, strict=True)}
            return Answer(found, special.logsumexp(log_weights, b=1 / len(shares)), error=0.02)
    raise AssertionError("The answer itself did not settle.")


def true_gating():
    return {
        name: value for name, value in mf.models()["ion_channel"].example.truth.items() if name != "memory"
    }


def short_record():
    """The example's protocol, at every fifth sample."""
    run = mf.models()["ion_channel"].example.experiment
    run = dataclasses.replace(run, time=run.time[::5], voltage=run.voltage[::5], current=run.current[::5])
    return mf.density("ion_channel", mf.simulate("ion_channel", run, truth=true_gating()))


def transporter():
    """No peer finishes it. Its answer is where long runs of importance sampling and of Markov chains
    agree."""
    file = shared("kinetics/transporter/model1_experiment1_current_trace.csv")
    return mf.density("transporter", file, settings={"columns": "current_A"})


def petab(name):
    def file(pattern):
        return next(shared("reference/petab").glob(f"{name}*/{pattern}"))

    def nominal():
        rows = csv.DictReader(file("parameters*").read_text().splitlines(), delimiter="\t")
        return {row["parameterId"]: float(row["nominalValue"]) for row in rows}

    return by_emcee(lambda: mf.density(file("*.yaml")), nominal)


def itc(file):
    return lambda: with_flat_priors(shared(f"itc/files/{file}"))


TITRATIONS = {name: published(name) for name in ITC_CASES}
for name, problem in {
    "tris_blank": itc("ca_edta/tris-blank.DH"),
    "no_binding": itc("caii/20191018a5.itc"),
    "aborted_blank": itc("caii/042711c.itc"),
    "three_shots": three_shots,
}.items():
    TITRATIONS[name] = Case(problem, lambda problem=problem: with_little_binding(problem()))
IN_TIME = {
    "short_record": by_emcee(short_record, true_gating),
    "Boehm": petab("Boehm"),
    "Bruno": petab("Bruno"),
}
IN_TIME["transporter"] = Case(transporter, lambda: Answer(log_evidence=4483.58, error=0.05), 1500)
