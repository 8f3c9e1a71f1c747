"""A first lesson: a coin's bias, and a page on which to walk towards its posterior one step at a time.

Usage: python workflows/coin_lesson.py [FOLDER]
"""

import sys
from pathlib import Path

import jinja2

import mechfit as mf

out = Path(sys.argv[1] if len(sys.argv) > 1 else "reports/coin_lesson")
heads, tosses = 14, 20
result = mf.fit("coin", mf.models()["coin"].record(tosses=[tosses], heads=[heads]))
result.save(out / "fit")
page = jinja2.Template(Path(__file__).with_suffix(".html").read_text(encoding="utf-8"), autoescape=True)
lesson = page.render(heads=heads, tosses=tosses, p=result.summary["parameters"]["p"])
(out / "lesson.html").write_text(lesson, encoding="utf-8")
print(f"Open {out / 'lesson.html'}")
