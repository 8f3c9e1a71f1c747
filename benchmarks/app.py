"""The time from a change in the app to its new numbers and its verdict, without the browser's drawing."""

import sys
import time

import numpy as np
from timing import ROOT, SCRATCH

sys.path.append(str(ROOT / "tests"))
from apps import App

NUMBERS = '"verdict pending"'
VERDICT = '"verdict (pass|warn|fail)" id="verdict"'


def after_a_change(raw, repeats):
    with App(SCRATCH / "project") as app:
        app.drop({raw.name: raw.read_bytes()})
        orders = [{"do": "fit"}] + [
            {
                "do": "change",
                "changes": [
                    {"do": "set", "run": f"data/{raw.name}", "name": "leave_out", "value": f"{shot}"}
                ],
            }
            for shot in range(12, 14 + repeats)
        ]
        times = []
        for order in orders:
            began = time.perf_counter()
            app.order(**order)
            times.append([app.until(each) and time.perf_counter() - began for each in (NUMBERS, VERDICT)])
    print(f"\nThe app, on {raw.name}: seconds\n{'':22}{'numbers':>9}{'verdict':>9}")
    for name, (numbers, verdict) in [
        ("the first fit", times[0]),
        ("a shot is left out", np.median(times[1:], axis=0)),
    ]:
        print(f"{name:22}{numbers:9.2f}{verdict:9.2f}", flush=True)
