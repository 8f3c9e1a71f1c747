"""Read files as a fit would, and act on a refusal's remedies as a user would."""

from pathlib import Path

import pytest

import mechfit as mf
from mechfit.inputs import experiments
from mechfit.inputs.catalogue import find_model
from mechfit.inputs.samples import Samples, usual_labels
from mechfit.remedies import Argument, Drop, DropArgument, Question, Setting


def written(name, rows, delimiter=","):
    Path(name).write_text("\n".join(delimiter.join(map(str, row)) for row in rows), "utf-8")
    return name


def gathered(model, data, by="", **settings):
    sources = experiments.named(data)
    return experiments.gather(dict.fromkeys(sources, find_model(model)), sources, settings, by)


def only(model, data, **arguments):
    (experiment,) = gathered(model, data, **arguments).values()
    return experiment


def batched(model, file, **settings):
    """The record of each sample that a batch would find by itself."""
    found = find_model(model)
    files = {Path(file).stem: Path(file)}
    samples = Samples(found, files, settings, usual_labels(found, files, settings))
    records = {}
    for name in samples.names:
        if samples[name].refusal:
            raise samples[name].refusal
        (experiment,) = samples[name].experiments.values()
        records[name] = experiment.record
    return records


def said(experiment, level="info"):
    return " ".join(each.message for each in experiment.findings if each.level == level)


def refusal(model, data, **arguments):
    with pytest.raises(mf.InputError) as raised:
        gathered(model, data, **arguments)
    return raised.value


def remedied(remedy, arguments, answers=None):
    """The settings and `by` after a remedy. A question gets its answer, or else its first choice."""
    found = dict(arguments)
    for step in remedy.steps:
        match step:
            case Setting() | Argument():
                found[step.name] = step.value
            case Question():
                found[step.name] = (answers or {}).get(step.name) or step.choices[0]
            case Drop() | DropArgument():
                del found[step.name]
    return found
