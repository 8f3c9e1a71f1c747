"""Print the CPU seconds that another tool takes for each curve of a screen, without its imports.

Usage: python benchmarks/screen_peers.py TOOL FILE
"""

import contextlib
import csv
import os
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

BOUNDS = [(-4, 3), (0.1, 10), (0, 2), (0, 2)]  # of log10 of the midpoint in µM, the slope and the plateaus
FEW = 3  # curves, for a tool that takes many seconds over each


def cpu():
    """With that of any workers that have ended."""
    return sum(os.times()[:4])


def logistic(log_dose, midpoint, slope, top, bottom):
    return bottom + (top - bottom) / (1 + 10 ** (slope * (log_dose - midpoint)))


def with_curve_fit(doses, curves):
    from scipy.optimize import curve_fit

    began = cpu()
    for curve in curves:
        x = np.log10(doses[np.isfinite(curve)])
        y = curve[np.isfinite(curve)]
        halfway = x[np.argmin(np.abs(y - (y[0] + y[-1]) / 2))]
        start = np.clip([halfway, 1, y[0], y[-1]], *np.transpose(BOUNDS))
        with contextlib.suppress(RuntimeError):  # it did not converge
            curve_fit(logistic, x, y, start, bounds=np.transpose(BOUNDS))
    return (cpu() - began) / len(curves)


def with_curve_curator(doses, curves):
    """Its whole pipeline at its defaults, with a control of 1, to which these readings are relative."""
    from curve_curator.__main__ import main

    numbers = list(range(len(doses) + 1))
    with tempfile.TemporaryDirectory() as folder:
        lines = [["Name", *(f"Raw {each}" for each in numbers)]]
        lines += [[f"curve {at}", 1, *curve] for at, curve in enumerate(curves)]
        Path(folder, "data.tsv").write_text("\n".join("\t".join(map(str, line)) for line in lines))
        Path(folder, "run.toml").write_text(f"""
            Meta = {{id = "screen", condition = "drug", description = "screen", treatment_time = "72 h"}}
            Paths = {{input_file = "./data.tsv"}}
            "F Statistic" = {{alpha = 0.05, fc_lim = 0.45}}
            [Experiment]
            experiments = {numbers}
            doses = {[0.0, *doses.tolist()]}
            dose_scale = "1e-6"
            dose_unit = "M"
            control_experiment = [0]
            measurement_type = "OTHER"
            data_type = "OTHER"
            search_engine = "OTHER"
            """)
        sys.argv[1:] = [str(Path(folder, "run.toml"))]
        began = cpu()
        main()
        took = cpu() - began
        assert Path(folder, "curves.txt").exists()
    return took / len(curves)


def with_bayes_curve_fit(doses, curves):
    from bayescurvefit.execution import BayesFitModel

    began = cpu()
    for curve in curves[:FEW]:
        BayesFitModel(np.log10(doses), curve, logistic, BOUNDS, ["midpoint", "slope", "top", "bottom"])
    return (cpu() - began) / FEW


TOOLS = {
    "curve_fit": with_curve_fit,
    "CurveCurator": with_curve_curator,
    "BayesCurveFit": with_bayes_curve_fit,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    header, *rows = csv.reader(Path(sys.argv[2]).read_text("utf-8").splitlines())
    stated = np.array([float(each.removesuffix(" uM")) for each in header[1:]])
    readings = np.array([[float(cell or "nan") for cell in row[1:]] for row in rows])
    print(TOOLS[sys.argv[1]](stated, readings))
