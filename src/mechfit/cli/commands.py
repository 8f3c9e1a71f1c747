"""The command line. It calls the Python API, prints, and chooses the exit status."""

import contextlib
import itertools
import os
import re
import sys
import warnings
from argparse import Namespace
from collections.abc import Callable, Sequence
from keyword import iskeyword
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mechfit
from mechfit.cli import arguments as grammar
from mechfit.cli.flags import as_flags
from mechfit.errors import InputError, unknown
from mechfit.remedies import spelled_out
from mechfit.reporting import folders
from mechfit.runtime import output, process, shell
from mechfit.runtime.checkpoints import Checkpoints

if TYPE_CHECKING:
    from mechfit.language.model import Model

type _Saved = mechfit.Result | mechfit.Comparison | mechfit.Assessment

_BAD_INPUT = 2
_FAILED = 3
_INTERRUPTED = 130
_PIPE_CLOSED = 141
_PATHS = (
    "model",
    "models",
    "data",
    "like",
    "study",
    "file",
    "files",
    "fits",
    "result",
    "after",
    "simulated_by",
)
_AS_THEY_ARE = (
    *("seed", "chains", "ess", "budget", "energy", "after", "simulations", "simulated_by", "confirm"),
    *("scheduler", "device", "thorough", "by", "reference", "sample"),
)


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # the process is ours
        process.claim()
    shell.spell_out_symbols()
    arguments = grammar.parse(list(sys.argv[1:] if argv is None else argv))
    try:
        _expand_wildcards(vars(arguments))
        with _caching(arguments.command):
            return _COMMANDS[arguments.command](arguments, _keywords(vars(arguments)))
    except InputError as error:
        print(f"mechfit: {spelled_out(error.message, error.remedies, as_flags)}", file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        print("mechfit: interrupted. The same command carries on.", file=sys.stderr)
        return _INTERRUPTED
    except BrokenPipeError:  # as with `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED


def _caching(command: str) -> contextlib.AbstractContextManager:
    if command in ("app", "new", "report", "read", "heats"):  # these need not wait for JAX
        return contextlib.nullcontext()
    from mechfit.runtime.jax_setup import caching

    return caching()


def _expand_wildcards(given: dict[str, Any]) -> None:
    """The shells of Windows leave this to the program."""
    for name in _PATHS:
        value = given.get(name)
        if isinstance(value, list):
            given[name] = [path for pattern in value for path in shell.matches(pattern)]
        elif value:
            given[name] = type(value)(shell.match(str(value)))


def _pairs(flag: str, given: Sequence[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in given:
        bare = re.sub(r"^'(.*)'$", r"\1", text)  # cmd passes single quotes on
        name, _, value = (part.strip() for part in bare.partition("="))
        if not name or not value:
            raise InputError(
                f"{flag} {text} lacks a name or a value. Write {flag} NAME=VALUE, without spaces around =."
            )
        if pairs.setdefault(name, value) != value:
            raise InputError(f"{flag} gives {name} twice, as {pairs[name]} and {value}. Keep one.")
    return pairs


def _keywords(given: dict[str, Any]) -> dict[str, Any]:
    """For the Python API; only those that were given."""
    keywords: dict[str, Any] = {"frequentist": given.get("frequentist"), "sweep": {}}
    keywords["thresholds"] = given.get("thresholds")
    for flag, keyword in [("set", "settings"), ("prior", "priors")]:
        keywords[keyword] = _pairs(f"--{flag}", given.get(flag, []))
    for flag, keyword in [
        ("backend", "backend"),
        ("pool", "pool"),
        ("shared", "shared"),
        ("target", "targets"),
    ]:
        # A comma inside brackets belongs to a name.
        keywords[keyword] = [
            name.strip() for each in given.get(flag, []) for name in re.split(r",(?![^[]*\])", each)
        ]
    for text in given.get("sweep", []):
        ((name, prior),) = _pairs("--sweep", [text]).items()
        keywords["sweep"].setdefault(name, []).append(prior)
    keywords = {name: value for name, value in keywords.items() if value}
    if given.get("no_sweep") and keywords.setdefault("sweep", False):
        raise InputError("--sweep and --no-sweep contradict each other. Keep one.")
    return keywords | {name: given[name] for name in _AS_THEY_ARE if given.get(name) is not None}


def _model(name: str) -> "Model":
    from mechfit.inputs.catalogue import find_model

    return find_model(name)


def _written(
    arguments: Namespace, name: str, files: Sequence[str], make: Callable[[Path], "_Saved | None"]
) -> int:
    from mechfit.reporting import text

    out = arguments.out or Path("reports", name)
    figures = getattr(arguments, "figures", None)
    folders.check(out, files, figures)
    _spare_inputs(arguments, [out / name for name in files])
    result = make(out / output.CHECKPOINTS)
    if result is None:
        return _FAILED
    result.save(out, report=not arguments.no_report)
    if figures:
        result.figures(out / folders.FIGURES, format=figures)
    Checkpoints(out / output.CHECKPOINTS).clear()
    print(text.plain(result._record, as_flags))
    print(f"\nWrote {out / ('summary.json' if arguments.no_report else 'report.html')}")
    return _FAILED if result.verdict == "fail" else 0


def _spare_inputs(arguments: Namespace, written: Sequence[Path]) -> None:
    """Even a file of mechfit's own is not replaced by a result that rests on it."""
    targets = {path.resolve() for path in written}
    for name in _PATHS:
        given = getattr(arguments, name, None) or []
        for path in map(Path, given if isinstance(given, list) else [given]):
            read = path / "posterior.nc" if path.is_dir() else path
            if read.exists() and read.resolve() in targets:
                raise InputError(f"{read} is an input of this command, and would be lost.", output.ELSEWHERE)


def _app(arguments: Namespace, _: dict[str, Any]) -> int:
    from mechfit.app.launch import serve

    browser = not arguments.no_browser
    serve(arguments.folder, arguments.models, arguments.port, browser=browser, prepare=process.claim)
    return 0


def _fit(arguments: Namespace, keywords: dict[str, Any]) -> int:
    model = _model(arguments.model)
    return _written(
        arguments,
        model.name,
        output.OF_A_FIT,
        lambda kept: mechfit.fit(model, arguments.data, checkpoints=kept, **keywords),
    )


def _run(arguments: Namespace, keywords: dict[str, Any]) -> int:
    return _written(
        arguments,
        arguments.study.stem,
        output.OF_A_FIT,
        lambda kept: mechfit.run(arguments.study, checkpoints=kept, **keywords),
    )


def _batch(arguments: Namespace, keywords: dict[str, Any]) -> int:
    from mechfit.reporting import batch_text

    model = _model(arguments.model)
    out = arguments.out or Path("reports", f"batch_{model.name}")
    rows = mechfit.batch(model, arguments.files, out, checkpoints=out / output.CHECKPOINTS, **keywords)
    Checkpoints(out / output.CHECKPOINTS).clear()
    print(batch_text.plain(rows._record, as_flags))
    print(f"\nWrote {out / 'index.html'}")
    verdicts = {row.verdict for row in rows._record.rows.values() if not row.table}
    return _FAILED if "fail" in verdicts else _BAD_INPUT if "refused" in verdicts else 0


def _new(arguments: Namespace, _: dict[str, Any]) -> int:
    path = Path(arguments.name.removesuffix(".py") + ".py")
    if (
        not path.stem.isidentifier()
        or iskeyword(path.stem)
        or output.reserved(path.name)
        or path.stem in ("mf", "np", "jnp", "mechfit", "jax", "numpy", "Data")
    ):
        raise InputError(
            f"{path.stem!r} cannot be a model's name. Choose another, of letters, digits and underscores."
        )
    template = Path(__file__).with_name("template.py.txt").read_text(encoding="utf-8")
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(template.replace("NAME", path.stem))
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another name.") from None
    print(f"Wrote {path}. Try it with: {shell.joined(['mechfit', 'fit', str(path)])}")
    return 0


def _read(arguments: Namespace, keywords: dict[str, Any]) -> int:
    from mechfit.cli.read import print_readings

    print_readings(Path(arguments.file), keywords.get("settings", {}))
    return 0


def _heats(arguments: Namespace, keywords: dict[str, Any]) -> int:
    from mechfit.instruments.itc.formats import COLUMNS
    from mechfit.reporting.tables import of_columns

    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always", UserWarning)
        columns = mechfit.heats(arguments.file, settings=keywords.get("settings"))
    for note in notes:
        print(f"mechfit: {note.message}", file=sys.stderr)
    shell.print_table(
        of_columns(columns, {name: units[0] for name, units in COLUMNS.items()}, arguments.energy)
    )
    return 0


def _rivals(names: Sequence[str], option: str | None, settings: dict) -> dict[str, tuple["Model", dict]]:
    """Each model with its settings, or one model with each choice of an option."""
    models = [*map(_model, names)]
    if option is None:
        return {model.name: (model, settings) for model in models}
    if len(models) > 1 or option in settings:
        raise InputError(f"--each takes one model, and {option} must not be set too.")
    choices = {n: [k for k in each.kinds if isinstance(k, str)] for n, each in models[0].options.items()}
    choices |= {n: ["no", "yes"] for n, each in models[0].options.items() if each.kinds == (bool,)}
    if len(choices.get(option, ())) < 2:
        raise unknown("option with choices", option, [name for name, each in choices.items() if each[1:]])
    return {
        (f"{option}_{each}" if each in ("no", "yes") else each.replace(":", "_to_")): (
            models[0],
            settings | {option: each},
        )
        for each in choices[option]
    }


def _compare(arguments: Namespace, keywords: dict[str, Any]) -> int:
    try:
        odds = arguments.odds and [float(each) for each in arguments.odds.split(",")]
    except ValueError:
        raise InputError(
            f"--odds {arguments.odds} is not a list of numbers. Write it like --odds 1,3."
        ) from None
    if (keywords or arguments.each) and not arguments.data:
        raise InputError(
            "Stored fits are compared as they are. Drop the fitting options, or give models and --data."
        )

    def compared(kept: Path) -> "mechfit.Comparison | None":
        if not arguments.data:
            return mechfit.compare(arguments.fits, odds=odds)
        models = _rivals(arguments.fits, arguments.each, keywords.get("settings", {}))
        if len(models) < max(len(arguments.fits), 2) or len(odds or models) != len(models):
            raise InputError(
                "Give at least two models with different names and, with --odds, one number for each."
            )
        out = kept.parent
        for name in models:
            folders.check(out / name, output.OF_A_FIT)
        others = {name: each for name, each in keywords.items() if name != "settings"}
        results = {
            name: mechfit.fit(model, arguments.data, settings=settings, checkpoints=kept, **others)
            for name, (model, settings) in models.items()
        }
        for name, result in results.items():
            result.save(out / name, report=not arguments.no_report)
        failed = [name for name, result in results.items() if result.verdict == "fail"]
        if failed:
            print(
                f"mechfit: the fit of {failed[0]} failed, so nothing was compared. See {out / failed[0]}.",
                file=sys.stderr,
            )
            return None
        return mechfit.compare(results, odds=odds)

    return _written(arguments, "compare", output.OF_A_COMPARISON, compared)


def _combine(arguments: Namespace, _: dict[str, Any]) -> int:
    return _written(arguments, "combine", output.OF_AN_ASSESSMENT, lambda _: mechfit.combine(arguments.fits))


def _simulate(arguments: Namespace, keywords: dict[str, Any]) -> int:
    from mechfit.data import units
    from mechfit.data.record import as_tabulated
    from mechfit.reporting.tables import of_columns

    truth = {
        name: units.quantity(name, text, "") for name, text in _pairs("--truth", arguments.truth).items()
    }
    record = mechfit.simulate(arguments.model, arguments.like, truth=truth, **keywords)
    numbers = record.numbers()
    conditions = [
        f"{n}={','.join(f'{v:.10g}' for v in numbers[n].ravel())}{unit}"
        for n, unit in record.units("condition").items()
        if n in numbers
    ]
    if conditions:
        flags = shell.joined(word for each in conditions for word in ("--set", each))
        print(f"mechfit: to fit this table, add {flags}", file=sys.stderr)
    shell.print_table(of_columns(as_tabulated(record), record.units("column")))
    return 0


def _calibrate(arguments: Namespace, keywords: dict[str, Any]) -> int:
    model = _model(arguments.model)
    return _written(
        arguments,
        f"calibrate_{model.name}",
        output.OF_AN_ASSESSMENT,
        lambda kept: mechfit.calibrate(model, arguments.like, checkpoints=kept, **keywords),
    )


def _design(arguments: Namespace, keywords: dict[str, Any]) -> int:
    model = _model(arguments.model)
    alternatives: dict[frozenset[str], list[dict[str, str]]] = {}
    for text in arguments.tried or ():
        settings = _pairs("--try", re.split(r"\s+(?=\w+=)", text.strip()))
        alternatives.setdefault(frozenset(settings), []).append(settings)
    if sum(map(len, alternatives)) > len(frozenset().union(*alternatives)):
        raise InputError(
            "Two --try options overlap in what they set. Let them set the same things, or none in common."
        )
    crossed = itertools.islice(itertools.product(*alternatives.values()), 10_000)
    protocols = [
        {name: value for each in parts for name, value in each.items()} for parts in crossed if parts
    ]
    return _written(
        arguments,
        f"design_{model.name}",
        output.OF_AN_ASSESSMENT,
        lambda kept: mechfit.design(model, protocols, checkpoints=kept, like=arguments.like, **keywords),
    )


def _report(arguments: Namespace, keywords: dict[str, Any]) -> int:
    print(
        f"Wrote {mechfit.report(arguments.result, out=arguments.out, figures=arguments.figures, **keywords)}"
    )
    return 0


def _models(arguments: Namespace, _: dict[str, Any]) -> int:
    from mechfit.api.describe import describe

    print("\n\n".join(describe(_model(name)) for name in arguments.models or mechfit.models()))
    return 0


_COMMANDS = {
    "app": _app,
    "fit": _fit,
    "run": _run,
    "batch": _batch,
    "new": _new,
    "read": _read,
    "heats": _heats,
    "compare": _compare,
    "combine": _combine,
    "simulate": _simulate,
    "calibrate": _calibrate,
    "design": _design,
    "report": _report,
    "models": _models,
}
