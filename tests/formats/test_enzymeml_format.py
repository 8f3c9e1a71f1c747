"""The EnzymeML spreadsheet, written here from known numbers."""

import numpy as np
import pytest
from exported import read, workbook

from mechfit.errors import InputError

REACTIONS = [
    ["Reactions"],
    ["ID", "Name", "Educts", "Products", "Modifiers"],
    ["r0", "hydrolysis", "ester", "acid", "drug"],
]


def experiment(name, millimolar, kind, followed, readings, inhibitor=0):
    def row(species, amount):
        own = readings if species == followed else []
        return [name, kind, "hydrolysis", "esterase", 20, "nmole / l", species, amount, "mmole / l", *own]

    clock = [name, "Time [min]", "hydrolysis", *[""] * 6, 0, 1, 2]
    return [clock, row("ester", millimolar), row("acid", 0), row("drug", inhibitor)]


def written(folder, *experiments):
    rows = [["Data"], ["Experiment ID", "Type", "Reaction"], *(row for each in experiments for row in each)]
    return read(workbook(folder / "a.xlsx", Reactions=REACTIONS, Data=rows))


def test_an_experiment_may_have_any_id(tmp_path):
    names = [1, "2b", "high substrate", 1]
    experiments = [
        experiment(name, n + 1, "Concentration", "acid", [0, n, "n.d."], n / 2)
        for n, name in enumerate(names)
    ]
    curves = written(tmp_path, *experiments).curves
    assert [curve.labels["experiment"] for curve in curves] == list(map(str, names))
    for n, curve in enumerate(curves):
        held = {name: each.value for name, each in curve.concentrations.items()}
        assert held == pytest.approx({"enzyme": 0.02, "substrate": 1000 * (n + 1), "inhibitor": 500 * n})
        np.testing.assert_allclose([curve.measured().time, curve.measured().value], [[0, 60], [0, 1000 * n]])


@pytest.mark.parametrize(
    ("followed", "percent", "shares"),
    [
        ("acid", [0, 10, 30], [0, 0.1, 0.3]),
        ("ester", [100, 90, 70], [1, 0.9, 0.7]),
        ("ester", [0, 10, 30], [1, 0.9, 0.7]),
    ],
)
def test_a_conversion_is_a_share_of_its_own_start(followed, percent, shares, tmp_path):
    curves = written(
        tmp_path, *(experiment(n, n, "Conversion [%]", followed, percent) for n in (1, 4))
    ).curves
    np.testing.assert_allclose([curve.value for curve in curves], np.outer([1000, 4000], shares))
    assert curves[0].read.unit == "uM"


def test_readings_without_their_times_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"Line 3 .* has no row of times"):
        written(tmp_path, experiment("a", 1, "Absorption", "acid", [1, 2, 3])[1:])
