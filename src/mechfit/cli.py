"""The command line. It parses arguments, calls the Python API, and chooses the exit status."""

import argparse
import sys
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
    fit.add_argument(
        "--prior", action="append", default=[], metavar="NAME=SPEC", help="such as 'dH=Uniform(-20,0)'"
    )
    fit.add_argument("--no-sweep", action="store_true", help="do not vary the priors")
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


def _fit(arguments: argparse.Namespace) -> int:
    from mechfit.workflow.catalogue import find_model

    keywords, priors = _fit_keywords(arguments), _pairs("--prior", arguments.prior)
    model = find_model(arguments.model)
    out = arguments.out or Path("reports", model.name)
    output.check(out, output.OF_A_FIT)
    result = mechfit.fit(model, arguments.data, priors=priors, sweep=not arguments.no_sweep, **keywords)
    return _finish(result, out, arguments)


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
    print(f"Wrote {mechfit.report(arguments.result, out=arguments.out)}")
    return 0


def _models(arguments: argparse.Namespace) -> int:
    from mechfit.workflow.catalogue import find_model
    from mechfit.workflow.describe import describe

    print("\n\n".join(describe(model) for model in map(find_model, arguments.model or mechfit.models())))
    return 0
