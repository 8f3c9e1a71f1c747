"""The look that reports have."""

from importlib import resources


def stylesheet() -> str:
    """The report's CSS, which the table of a `ResultView` needs."""
    return resources.files("mechfit").joinpath("reporting/templates/page.css").read_text("utf-8")
