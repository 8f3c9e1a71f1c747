"""Figures as pictures, and their way into a page or a file."""

import base64
import functools
import hashlib
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
from jinja2.bccache import Bucket

from mechfit.reporting.axes import Axes, Axis, box, laid_out
from mechfit.reporting.rounding import Scale, chance, estimate, rounded, with_error
from mechfit.reporting.shapes import Drawing, as_file, as_svg
from mechfit.reporting.wording import worded
from mechfit.runtime import caches
from mechfit.runtime.checkpoints import Checkpoints

SMALL = 2.5, 1.6  # inches


@dataclass(frozen=True)
class Picture:
    drawing: Drawing
    alt: str
    note: str = ""

    @property
    def name(self) -> str:
        """For its file."""
        words = f"{self.alt[:50]} {self.note[:40] * ('%' not in self.note)}"
        return re.sub(r"\W+", "-", re.sub("[A-Z]", lambda letter: letter[0].lower(), words)).strip("-")

    @property
    def narrow(self) -> bool:
        return self.drawing.box.right - self.drawing.box.left < 72 * 4

    @property
    def source(self) -> str:
        return f"data:image/svg+xml;base64,{base64.b64encode(as_svg(self.drawing).encode()).decode()}"


def small(label: str) -> Axes:
    """Those of one SMALL figure in a grid, whose heights need no scale."""
    return Axes(box(0.175, 0.05, 2.15, 1.12), Axis(label, steps=4), Axis(steps=0, line=False))


def picture(inches: tuple[float, float], axes: Sequence[Axes], alt: str, note: str = "") -> Picture:
    return Picture(laid_out(inches, axes), alt, note)


def exported(pictures: Sequence[Picture], format: str) -> dict[str, bytes]:
    """By file name."""
    files = {}
    for number, each in enumerate(pictures, start=1):
        files[f"{number:02}-{each.name}.{format}"] = as_file(each.drawing, format)
    return files


def shortened(label: str, most: int = 30) -> str:
    return label if len(label) <= most else f"{label[: most // 2]}…{label[-most // 2 + 1 :]}"


def render(template: str, **values: Any) -> str:
    return _pages().get_template(template).render(values)


class _Compiled(jinja2.BytecodeCache):
    """Compiling the templates takes longer than filling them in. Jinja notices one that has changed."""

    def __init__(self) -> None:
        self.store = Checkpoints(caches.folder() / "templates", quiet=True)
        # Jinja does not notice other options, and those are in this file.
        self.prefix = hashlib.sha256(Path(__file__).read_bytes() + jinja2.__version__.encode()).hexdigest()[
            :16
        ]

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(self.store.read(self.prefix + bucket.key) or b"")

    def dump_bytecode(self, bucket: Bucket) -> None:
        self.store.write(self.prefix + bucket.key, bucket.bytecode_to_string())


@functools.cache
def _script(*names: str) -> tuple[str, str]:
    """These files as one script, and the digest by which a page allows that and no other."""
    folder = resources.files("mechfit.reporting") / "templates"
    script = "\n".join((folder / name).read_text(encoding="utf-8") for name in names)
    return script, base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


@functools.cache
def _pages() -> jinja2.Environment:
    loader = jinja2.PackageLoader("mechfit.reporting")
    pages = jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        bytecode_cache=_Compiled(),
    )
    pages.globals.update({each.__name__: each for each in (chance, estimate, rounded, with_error, Scale)})
    pages.globals.update(worded=worded, script_of=_script)
    pages.tests["finite"] = lambda value: value is not None and math.isfinite(value)
    return pages
