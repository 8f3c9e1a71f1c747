"""The command line's grammar."""

import argparse
from pathlib import Path
from typing import Any

import mechfit
from mechfit.inference.backends import BACKENDS, DEFAULT

_SEVERAL: dict[str, Any] = {"action": "append", "default": []}
_NUMBER: dict[str, Any] = {"type": int, "metavar": "N"}
_FLAG: dict[str, Any] = {"action": "store_true"}
_ARGUMENTS: dict[str, tuple[str, dict[str, Any]]] = {
    "MODEL": ("a name from `mechfit models`, a .py file, or a PEtab .yaml", {}),
    "MODELS": ("default: all built-in models", {"nargs": "*"}),
    "DATA": ("one file for each experiment; none simulates an example", {"nargs": "*"}),
    "LIKE": ("a file whose design is used; default: the model's example", {"nargs": "?"}),
    "STUDY": ("a .toml file", {"type": Path}),
    "FILE": ("an instrument's file or a table", {}),
    "FITS": ("folders that fits wrote", {"nargs": "+"}),
    "RESULT": ("a folder that mechfit wrote, or the .nc file in it", {}),
    "FILES": ("files, or folders of them", {"nargs": "+"}),
    "NAME": ("the model's name; NAME.py is written", {}),
    "FOLDER": (
        "the project, which is made if need be (default: mechfit-project)",
        {"nargs": "?", "type": Path, "default": Path("mechfit-project")},
    ),
    "--model": ("a .py file with a model of your own", _SEVERAL | {"metavar": "FILE", "dest": "models"}),
    "--port": ("default: any free one", _NUMBER | {"default": 0}),
    "--no-browser": ("only print the address", _FLAG),
    "--thorough": ("also vary the priors", _FLAG),
    "--figures": ("also write each figure as a file", {"choices": ("svg", "pdf", "png")}),
    "--scheduler": ("run on this Dask cluster", {"metavar": "ADDRESS"}),
    "--device": ("where batches are evaluated (default: cpu)", {"choices": ("cpu", "gpu")}),
    "--out": ("the folder to write", {"type": Path, "metavar": "DIR"}),
    "--no-report": ("do not write report.html", _FLAG),
    "--energy": ("the unit that is shown", {"choices": ("kcal", "kJ")}),
    "--set": ("a condition or an option, such as cell=100uM", _SEVERAL | {"metavar": "NAME=VALUE"}),
    "--prior": ('such as "dH=Uniform(-20,0)"', _SEVERAL | {"metavar": "NAME=SPEC"}),
    "--after": ("an earlier fit, whose posterior is the prior", {"metavar": "RESULT"}),
    "--pool": ("let this parameter differ between experiments", _SEVERAL | {"metavar": "NAME"}),
    "--by": ("what tells groups or samples apart: a column's name, or file, or group", {"metavar": "KEY"}),
    "--sample": ("of a batch: fit it again, and write its full report", {"metavar": "NAME"}),
    "--reference": ("the group or sample that the others are set against", {"metavar": "GROUP"}),
    "--shared": ("keep this parameter common to all groups", _SEVERAL | {"metavar": "NAME"}),
    "--sweep": ("a further prior to try", _SEVERAL | {"metavar": "NAME=SPEC"}),
    "--no-sweep": ("do not vary the priors", _FLAG),
    "--frequentist": ("add maximum likelihood, profiles and a bootstrap", _FLAG),
    "--backend": (
        f"{', '.join(BACKENDS)} (default: {DEFAULT}); several, with commas, are set against each other",
        _SEVERAL | {"metavar": "NAME"},
    ),
    "--seed": ("default: 0", _NUMBER),
    "--chains": ("independent runs (default: 4)", _NUMBER),
    "--ess": ("effective sample size to reach", _NUMBER),
    "--budget": ("evaluations after which a fit gives up", _NUMBER | {"type": float}),
    "--data": ("FITS are models: fit them to this first", _SEVERAL | {"metavar": "FILE"}),
    "--each": ("weigh every choice of this option of one model, such as inhibition", {"metavar": "OPTION"}),
    "--odds": ("the models' prior odds (default: equal)", {"metavar": "A,B,..."}),
    "--truth": ("in the parameter's unit, such as dG=-9", _SEVERAL | {"metavar": "NAME=NUMBER"}),
    "--simulations": ("how many data sets to simulate and fit", _NUMBER),
    "--simulated-by": ("another model that makes the data", {"metavar": "MODEL"}),
    "--try": (
        'a protocol, such as "cell=5uM syringe=60uM"; those that set different things are crossed',
        _SEVERAL | {"metavar": "SETTINGS", "dest": "tried"},
    ),
    "--target": ("a quantity to design for, or to compare", _SEVERAL | {"metavar": "NAME"}),
    "--threshold": (
        'of a batch: give each sample\'s chance of this, such as "IC50<1uM"',
        _SEVERAL | {"metavar": "TEST", "dest": "thresholds"},
    ),
    "--confirm": ("how many of the best to simulate and fit (default: 3)", _NUMBER),
}
_WRITING = "--out --no-report"
_SAMPLING = "--backend --seed --chains --ess --budget --scheduler --device"
_GROUPING = "--by --reference --shared"
_QUESTIONS = "--reference --target --threshold"
_FITTING = (
    f"--set --prior {_GROUPING} {_WRITING} --energy --after --pool --sweep --no-sweep --frequentist "
    f"--figures {_SAMPLING}"
)
_COMMANDS = {
    "app": (
        "work in the browser, from dropped files to the paper's table",
        "FOLDER --model --port --no-browser",
    ),
    "fit": ("fit a model, check the fit, and write a report", f"MODEL DATA {_FITTING}"),
    "run": ("fit the experiments that a study file lists", f"STUDY {_FITTING}"),
    "batch": (
        "fit many files or samples, each alone, into one table and one page",
        f"MODEL FILES --by --set --prior {_QUESTIONS} --thorough --out --energy --seed --scheduler",
    ),
    "read": ("print what a file holds as one long table, with a row for each reading", "FILE --set"),
    "heats": ("print the heats of an ITC file as a table, integrating a thermogram", "FILE --set --energy"),
    "compare": (
        "weigh models against each other on the same data",
        f"FITS --data --each --odds --set {_GROUPING} {_WRITING} {_SAMPLING}",
    ),
    "combine": ("join fits of different data without fitting again", f"FITS {_WRITING}"),
    "simulate": ("print a simulated experiment as a table", "MODEL LIKE --truth --set --prior --seed"),
    "calibrate": (
        "test on simulations that the intervals mean what they say",
        f"MODEL LIKE --set --prior --simulations --simulated-by --budget --seed --scheduler {_WRITING}",
    ),
    "design": (
        "rank protocols by the information that they are expected to give",
        "MODEL LIKE --try --target --set --prior --after --confirm --simulations --seed --scheduler "
        f"{_WRITING}",
    ),
    "report": (
        "redraw report.html from a stored result",
        f"RESULT --sample {_QUESTIONS} --out --energy --figures",
    ),
    "new": ("start a model of your own from a template", "NAME"),
    "models": ("list models with their parameters, priors and options", "MODELS"),
}


def parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="mechfit",
        description="Bayesian inference on physical models. Reports go under reports/ unless --out is given.",
        epilog="Exit status: 0 for pass or warn, 2 for bad input, 3 for a result that must not be used.",
    )
    parser.add_argument("--version", action="version", version=mechfit.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (about, takes) in _COMMANDS.items():
        command = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        command.set_defaults(command=name)
        for argument in takes.split():
            meaning, details = _ARGUMENTS[argument]
            shown: dict[str, Any] = {} if argument[0] == "-" else {"metavar": argument}
            command.add_argument(argument.lower(), help=meaning, **details | shown)
    # A command's own parser lets files and options come in any order.
    if argv and argv[0] in _COMMANDS:
        return commands.choices[argv[0]].parse_intermixed_args(argv[1:])
    return parser.parse_args(argv)
