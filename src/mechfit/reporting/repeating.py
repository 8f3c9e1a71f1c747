"""The command that repeats a fit, which its report shows."""

from pathlib import Path

from mechfit.results.fit import Request, Summary
from mechfit.runtime import shell


def command(summary: Summary) -> str | None:
    """None if the fit's model, data or earlier fit existed only in Python."""
    request = summary.request
    if request.batch:
        return shell.joined(["mechfit", "report", request.batch, f"--sample={request.sample}"])
    start = _start(summary)
    if start is None or request.after == "":
        return None
    return shell.joined([*start, *_flags(request)])


def _start(summary: Summary) -> list[str] | None:
    request = summary.request
    if request.study:
        return ["mechfit", "run", request.study]
    stated = {name: each for name, each in summary.experiments.items() if not each.control}
    are_named_by_files = all(
        each.file and name.startswith(Path(each.file).stem) for name, each in stated.items()
    )
    models = {each.model for each in stated.values()}
    if not summary.model.reference or len(models) != 1:
        return None
    if not (summary.simulated or request.data or are_named_by_files):
        return None
    files = request.data or dict.fromkeys(each.file for each in stated.values() if each.file)
    paths = [f"./{file}" if file.startswith("-") else file for file in files]
    return ["mechfit", "fit", summary.model.reference, *paths]


def _flags(request: Request) -> list[str]:
    words = [f"--sweep={name}={prior}" for name, priors in request.grid.items() for prior in priors]
    if request.frequentist:
        words.append("--frequentist")
    words += [f"--pool={name}" for name in request.pool]
    words += [f"--shared={name}" for name in request.shared]
    if request.by:
        words += [f"--by={request.by}", f"--reference={request.reference}"]
    for flag, pairs in [("--set", request.settings), ("--prior", request.priors)]:
        for name, value in pairs.items():
            text = ",".join(map(str, value)) if isinstance(value, list) else value
            words += [flag, f"{name}={text}"]
    words += ["--backend", ",".join(request.backends)]
    for name in ("seed", "chains", "ess", "budget", "energy", "after"):
        if getattr(request, name) is not None:
            words.append(f"--{name}={getattr(request, name)}")
    if not request.sweep:
        words.append("--no-sweep")
    return words
