"""Default fits of measured sensorgrams and progress curves, beside published or least-squares values."""

import assays
import families
import pytest

import mechfit as mf

# Values that the intervals must reach, and the warnings that the data deserve.
SETS = {
    "ch31_biacore": ({"kd": 1.203e-4}, {"artefact"}),
    "ch31_octet": ({"ka": 5699}, set()),
    "octet_frd": ({"ka": 3.45e5, "kd": 2.488e-3}, {"modes"}),
    "cetuximab_gator": ({"kd": 1.148e-3}, {"artefact"}),
    "egf_bli": ({"Kd": 0.096}, {"artefact", "misfit"}),
    "chymotrypsin_inhibition": ({"Km": 2470, "kcat": 56 / 60}, {"artefact"}),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SETS)
def test_a_default_fit_gives_numbers_beside_those_of_the_model_as_written(name, tmp_path):
    values, warnings = SETS[name]
    result = mf.fit(**assays.arguments(name, tmp_path), sweep=False)
    print("RESULT", name, result)
    assert families.covers(result, values)
    assert families.warnings(result) == warnings
    as_written = result.summary["refits"][-1]
    assert as_written["settings"] == {"artefacts": "none"}
    for found in (result.summary["parameters"], as_written["parameters"]):
        assert not [key for key in values if found[key].get("withheld") or found[key].get("limit")]
