"""What the page shows before any fit."""

from collections.abc import Mapping, Sequence

from mechfit import views
from mechfit.app.answers import ShownFile
from mechfit.app.jobs import charts


def models(own: Sequence[str]) -> dict[str, views.ModelForm]:
    return views.of_models(own)


def example(model: str) -> tuple[str, dict[str, str]]:
    return views.example(model)


def cells(path: str) -> ShownFile:
    """Of a file that no model reads."""
    return ShownFile(views.of_file(path))


def file(
    path: str,
    model: str,
    settings: Mapping[str, str],
    parts: Mapping[str, Mapping[str, str]],
    columns: Sequence[str],
) -> ShownFile:
    view = views.of_file(path, model, settings=settings, parts=parts, by=columns)
    return ShownFile(view._replace(charts=()), [charts.drawn(each, path) for each in view.charts])


def study(text: str, pictures: bool) -> views.StudyView:
    return views.of_study(text, pictures=pictures)
