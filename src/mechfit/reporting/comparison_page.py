"""The report of a comparison."""

from typing import Any

from mechfit.reporting import range_figures, text
from mechfit.reporting.canvas import render, styled
from mechfit.reporting.rounding import chance, with_error


def page(summary: dict[str, Any]) -> str:
    models = summary["models"]
    with styled():
        pictures = [
            range_figures.bayes_factor(name, summary["best"], model, summary["decisive"])
            for name, model in models.items()
            if model["sensitivity"]
        ]

    def moved(model: dict[str, Any], word: str) -> str:
        return text.span(
            [each["log_bayes_factor"] for each in model["sensitivity"] if each["change"].endswith(word)]
        )

    return render(
        "comparison.html",
        s=summary,
        statement=text.conclusion(summary),
        pictures=pictures,
        moved=moved,
        chance=chance,
        with_error=with_error,
    )
