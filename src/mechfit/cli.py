"""The command line. It parses arguments, calls the Python API, and chooses the exit status."""

import argparse
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import mechfit
from mechfit import output
from mechfit.backends import BACKENDS, DEFAULT
from mechfit.errors import InputError

_BAD_INPUT, _FAILED, _INTERRUPTED = 2, 3, 130


def main(argv: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if argv is None else argv)
    parser, commands = _parsers()
    # A command's own parser lets files and options come in any order.
    arguments = (
        commands[argv[0]].parse_intermixed_args(argv[1:])
        if argv and argv[0] in commands
        else parser.parse_args(argv)
    )
    try:
        return arguments.run(arguments)
    except InputError as error:
        print(f"mechfit: {error}", file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        print("mechfit: interrupted.", file=sys.stderr)
        return _INTERRUPTED


def _parsers() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = argparse.ArgumentParser(
        prog="mechfit",
        description="Bayesian inference on physical models.",
        epilog="Exit status: 0 for pass or warn, 2 for bad input, 3 for a fit that must not be used.",
    )
    parser.add_argument("--version", action="version", version=mechfit.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Any, about: str) -> argparse.ArgumentParser:
        made = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        made.set_defaults(run=run)
        return made

    fit = command("fit", _fit, "fit a model, check the fit, and write a report")
    fit.add_argument("model", metavar="MODEL", help="a name from `mechfit models`, or a .py file")
    fit.add_argument(
        "data", metavar="DATA", nargs="*", help="one file for each experiment; none simulates an example"
    )
    _fit_options(fit, "reports/MODEL")
    run = command("run", _run, "fit the experiments that a study file lists")
    run.add_argument("study", metavar="STUDY", type=Path, help="a .toml file")
    _fit_options(run, "reports/STUDY")
    for each in (fit, run):
        each.add_argument(
            "--prior", action="append", default=[], metavar="NAME=SPEC", help="such as 'dH=Uniform(-20,0)'"
        )
        each.add_argument(
            "--pool", action="append", default=[], metavar="NAME", help="let it differ between experiments"
        )
        each.add_argument("--no-sweep", action="store_true", help="do not vary the priors")
    heats = command("heats", _heats, "print the heats of any ITC file as a table, integrating a thermogram")
    heats.add_argument("file", metavar="FILE")
    heats.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="such as windows=3:120s"
    )
    compare = command("compare", _compare, "weigh models against each other on the same data")
    compare.add_argument(
        "fits", metavar="FIT", nargs="+", help="folders that fits wrote or, with --data, models to fit"
    )
    compare.add_argument(
        "--data", action="append", default=[], metavar="FILE", help="fit the models to this first"
    )
    compare.add_argument("--odds", metavar="A,B,...", help="the models' prior odds (default: equal)")
    _fit_options(compare, "reports/compare")
    report = command("report", _report, "redraw report.html from posterior.nc")
    report.add_argument("result", metavar="RESULT", help="a posterior.nc, or the folder that holds it")
    report.add_argument("--out", type=Path, metavar="DIR", help="default: beside the result")
    for each in (fit, run, heats, report):
        each.add_argument("--energy", choices=("kcal", "kJ"), help="the unit that is shown")
    models = command("models", _models, "list models with their parameters, priors and options")
    models.add_argument("model", metavar="MODEL", nargs="*", help="default: all built-in models")
    return parser, commands.choices


def _fit_options(parser: argparse.ArgumentParser, out: str) -> None:
    backends = f"{', '.join(BACKENDS)} (default: {DEFAULT}); several, with commas, are set against each other"
    parser.add_argument("--out", type=Path, metavar="DIR", help=f"default: {out}")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="such as cell=100uM")
    parser.add_argument("--backend", action="append", default=[], metavar="NAME", help=backends)
    parser.add_argument("--seed", type=int, metavar="N", help="default: 0")
    parser.add_argument("--chains", type=int, metavar="N", help="independent runs (default: 4)")
    parser.add_argument("--ess", type=int, metavar="N", help="effective sample size to reach")
    parser.add_argument("--budget", type=float, metavar="N", help="evaluations after which to give up")
    parser.add_argument("--no-report", action="store_true", help="do not write report.html")


def _pairs(flag: str, given: Sequence[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in given:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise InputError(
                f"{flag} {text} lacks a name or a value. Write {flag} NAME=VALUE, without spaces around =."
            )
        if pairs.setdefault(name, value) != value:
            raise InputError(f"{flag} gives {name} twice, as {pairs[name]} and {value}. Keep one.")
    return pairs


def _fit_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    """Only those that were given."""
    keywords = {name: getattr(arguments, name) for name in ("seed", "chains", "ess", "budget")}
    keywords["settings"] = _pairs("--set", arguments.set) or None
    keywords["backend"] = [name.strip() for each in arguments.backend for name in each.split(",")] or None
    return {name: value for name, value in keywords.items() if value is not None}


def _further_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    pool = [name.strip() for each in arguments.pool for name in each.split(",")]
    keywords = {"priors": _pairs("--prior", arguments.prior), "pool": pool, "energy": arguments.energy}
    return {name: value for name, value in keywords.items() if value} | (
        {"sweep": False} if arguments.no_sweep else {}
    )


def _fit(arguments: argparse.Namespace) -> int:
    from mechfit.workflow.catalogue import find_model

    keywords, model = _fit_keywords(arguments) | _further_keywords(arguments), find_model(arguments.model)
    out = arguments.out or Path("reports", model.name)
    output.check(out, output.OF_A_FIT)
    return _finish(mechfit.fit(model, arguments.data, **keywords), out, arguments)


def _run(arguments: argparse.Namespace) -> int:
    keywords = _fit_keywords(arguments) | _further_keywords(arguments)
    out = arguments.out or Path("reports", arguments.study.stem)
    output.check(out, output.OF_A_FIT)
    return _finish(mechfit.run(arguments.study, **keywords), out, arguments)


def _heats(arguments: argparse.Namespace) -> int:
    from mechfit.reporting.tables import of_columns

    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always", UserWarning)
        columns = mechfit.heats(arguments.file, settings=_pairs("--set", arguments.set))
    for note in notes:
        print(f"mechfit: {note.message}", file=sys.stderr)
    print(of_columns(columns, mechfit.itc.Titration.units("column"), arguments.energy), end="")
    return 0


def _compare(arguments: argparse.Namespace) -> int:
    from mechfit.workflow.catalogue import find_model

    keywords, out = _fit_keywords(arguments), arguments.out or Path("reports", "compare")
    try:
        odds = arguments.odds and [float(each) for each in arguments.odds.split(",")]
    except ValueError:
        raise InputError(
            f"--odds {arguments.odds} is not a list of numbers. Write it like --odds 1,3."
        ) from None
    output.check(out, output.OF_A_COMPARISON)
    if not arguments.data:
        if keywords:
            raise InputError(
                "Stored fits are compared as they are. Drop the fitting options, or give models and --data."
            )
        return _finish(mechfit.compare(arguments.fits, odds=odds), out, arguments)
    models = [find_model(name) for name in arguments.fits]
    if len({model.name for model in models}) < max(len(models), 2) or len(odds or models) != len(models):
        raise InputError(
            "Give at least two models with different names and, with --odds, one number for each."
        )
    results = [mechfit.fit(model, arguments.data, **keywords) for model in models]
    for model, result in zip(models, results, strict=True):
        result.save(out / model.name, report=not arguments.no_report)
    if failed := [
        model.name for model, result in zip(models, results, strict=True) if result.verdict == "fail"
    ]:
        print(
            f"mechfit: the fit of {failed[0]} failed, so nothing was compared. See {out / failed[0]}.",
            file=sys.stderr,
        )
        return _FAILED
    return _finish(mechfit.compare(results, odds=odds), out, arguments)


def _finish(result: "mechfit.Result | mechfit.Comparison", out: Path, arguments: argparse.Namespace) -> int:
    result.save(out, report=not arguments.no_report)
    print(f"{result}\n\nWrote {out / ('summary.json' if arguments.no_report else 'report.html')}")
    return _FAILED if result.verdict == "fail" else 0


def _report(arguments: argparse.Namespace) -> int:
    print(f"Wrote {mechfit.report(arguments.result, out=arguments.out, energy=arguments.energy)}")
    return 0


def _models(arguments: argparse.Namespace) -> int:
    from mechfit.workflow.catalogue import find_model
    from mechfit.workflow.describe import describe

    print("\n\n".join(describe(model) for model in map(find_model, arguments.model or mechfit.models())))
    return 0
