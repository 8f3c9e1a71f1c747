"""A paragraph for a paper's methods section, and the references for what this fit used."""

import math
from collections.abc import Sequence

from mechfit.errors import listed
from mechfit.inference.citations import REFERENCES
from mechfit.results.fit import Sentence, Summary


def written(summary: Summary) -> tuple[str, list[str]]:
    sentences = [
        *_of_sampling(summary),
        *(each for section in summary.sections.values() for each in section.methods),
        Sentence("Estimates are posterior medians with 95% equal-tailed credible intervals"),
    ]
    return cited(sentences)


def cited(sentences: Sequence[Sentence]) -> tuple[str, list[str]]:
    """The paragraph with its citations as numbers, and the references in that order."""
    keys = list(dict.fromkeys(key for each in sentences for key in each.citations))
    marks = ([keys.index(key) + 1 for key in each.citations] or "" for each in sentences)
    paragraph = " ".join(
        f"{each.text} {mark}".strip() + "." for each, mark in zip(sentences, marks, strict=True)
    )
    return paragraph, [REFERENCES.get(key, key) for key in keys]


def _of_sampling(summary: Summary) -> list[Sentence]:
    main, *others = summary.backends
    count = len(summary.experiments)
    evidence = summary.log_evidence
    names = listed(summary.models, 12)
    subject = f"models {names} were" if len(summary.models) > 1 else f"model {names} was"
    jointly = f" jointly to {count} experiments" if count > 1 else ""
    found = [
        Sentence(
            f"The {subject} fitted{jointly} "
            f"by Bayesian inference with mechfit {summary.versions['mechfit']}, under the priors in the "
            "table"
        ),
        Sentence(main.method.removesuffix("."), main.citations),
    ]
    if math.isfinite(main.r_hat):
        text = (
            f"Over all quantities R-hat was at most {main.r_hat:.3f} and the effective sample size at least "
            f"{main.ess:,.0f}"
        )
        found.append(Sentence(text, ["r_hat"]))
    if main.pareto_k is not None:
        found.append(Sentence(f"The weights' Pareto k was {main.pareto_k:.2f}", ["pareto"]))
    found += [Sentence(f"The result was set against {each.name}", each.citations) for each in others]
    if evidence:
        found.append(Sentence(f"The evidence was estimated by {evidence.method}", evidence.citations))
    return found
