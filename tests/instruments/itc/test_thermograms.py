"""Integration, against simulated traces whose heats are known and against Origin on real ones."""

import warnings

import numpy as np
import pytest
from cases import shared
from thermograms import SPACING, trace, write
from threadpoolctl import threadpool_limits

import mechfit as mf
from mechfit.inference.sampling import sample

PAIRS = [*(f"Mg1EDTAp1{x}" for x in "abcde"), "Mgp5EDTAp05a", "Mgp5EDTAp05b"]


def integrated(path, **settings):
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always")
        found = mf.heats(path, settings=settings)
    return found["heat"], found.get("heat_error"), " ".join(str(note.message) for note in notes)


@pytest.mark.parametrize(
    "drift", ["smooth", *(pytest.param(n, marks=pytest.mark.slow) for n in ("walk", "restless"))]
)
def test_errors_cover_the_truth_at_their_stated_rate(tmp_path, drift):
    scores = []
    for seed in range(40):
        time, power, truth = trace(np.random.default_rng(seed), drift=drift)
        heat, error, _ = integrated(write(tmp_path / "run.itc", time, power))
        scores.append(np.abs(heat - truth) / error)
    within = [np.mean(np.array(scores) < z) for z in (1, 1.96)]
    print("RESULT", drift, within)
    assert within[0] == pytest.approx(0.683, abs=0.06)
    assert within[1] == pytest.approx(0.95, abs=0.03)


def test_peaks_that_do_not_return_are_extrapolated(tmp_path):
    time, power, truth = trace(np.random.default_rng(0), tau=55)
    heat, error, notes = integrated(write(tmp_path / "run.itc", time, power))
    assert "had not returned" in notes
    # Cut off at their windows, the large peaks would lose a fifth.
    np.testing.assert_allclose(heat[:8], truth[:8], rtol=0.02)
    assert np.all(np.abs(heat - truth) < 3 * error)


@pytest.mark.parametrize("sign", [1, -1])
def test_peaks_that_reach_the_end_of_the_range_are_named_and_not_fitted(tmp_path, sign):
    time, power, truth = trace(np.random.default_rng(0))
    limit = 4.2
    reached = np.unique((time[power < limit] - 100) // SPACING).astype(int)
    heat, error, notes = integrated(write(tmp_path / "run.itc", time, sign * np.maximum(power, limit)))
    assert "the end of the calorimeter's range in shots 1, 2" in notes
    np.testing.assert_array_equal(np.flatnonzero(np.isnan(heat)), reached)
    assert np.nanmax(np.abs(heat - sign * truth) / error) < 3


def test_a_run_whose_peaks_are_all_clipped_is_refused(tmp_path):
    time, power, _ = trace(np.random.default_rng(0))
    with pytest.raises(mf.InputError, match="Nearly every peak is cut off"):
        mf.heats(write(tmp_path / "run.itc", time[:1050], np.maximum(power, 4.5)[:1050], planned=10))


def test_a_long_shot_that_levels_off_is_not_taken_for_clipped(tmp_path):
    time, power, _ = trace(np.random.default_rng(0))
    since = np.maximum(time - 100, 0) % SPACING
    peaks = np.exp(-np.maximum(since - 60, 0) / 6) - np.exp(-since / 6)
    steady = 5 - 2 * peaks + np.random.default_rng(1).normal(0, 0.002, len(power))
    assert np.isfinite(integrated(write(tmp_path / "run.itc", time, steady))[0]).all()


@pytest.mark.slow
def test_no_measured_thermogram_is_taken_for_clipped():
    files = list(shared("itc").rglob("*.itc"))
    assert len(files) > 20
    assert not [file.name for file in files if "calorimeter's range" in integrated(file)[2]]


def test_the_heats_do_not_depend_on_the_number_of_threads(tmp_path):
    path, found = write(tmp_path / "run.itc", *trace(np.random.default_rng(0))[:2]), []
    for threads in (1, 2):
        with threadpool_limits(threads, "blas"):
            found.append(integrated(path)[:2])
    np.testing.assert_array_equal(*found)


def test_spikes_change_nothing(tmp_path):
    time, power, _ = trace(np.random.default_rng(0))
    clean, error, notes = integrated(write(tmp_path / "run.itc", time, power))
    assert notes == ""
    power[[385, 1240, 1241, 1680]] += [2, -1, -1, 3]  # within windows, and between them
    heat, _, notes = integrated(write(tmp_path / "run.itc", time, power))
    assert "Spikes" in notes
    assert np.all(np.abs(heat - clean) < error)


def test_an_aborted_run_keeps_its_whole_shots(tmp_path):
    time, power, truth = trace(np.random.default_rng(0))
    path = write(tmp_path / "run.itc", time[time < 2530], power[time < 2530])
    path.write_text(path.read_text()[:-9])
    heat, _, notes = integrated(path)
    assert "13 of its 20" in notes
    assert "into shot 13" in notes
    np.testing.assert_allclose(heat, truth[:12], atol=0.2)


def test_a_window_set_by_hand(tmp_path):
    time, power, truth = trace(np.random.default_rng(0))
    power[(time > 2960) & (time < 3050)] -= 0.004  # too faint for the automatic window
    path = write(tmp_path / "run.itc", time, power)
    heat, _, _ = integrated(path, windows="15:170s")
    assert heat[14] - truth[14] == pytest.approx(-0.004 * 88, abs=0.12)
    for windows, message in [
        ("21:60s", "1 to 20"),
        ("3:5min", "at most"),
        ("3", "like 3:120s"),
        ("3:60", "no unit"),
    ]:
        with pytest.raises(mf.InputError, match=message):
            integrated(path, windows=windows)


@pytest.mark.parametrize("name", PAIRS)
def test_heats_agree_with_origin(name):
    ours, origin = (integrated(shared(f"itc/files/mg_edta/{name}.{kind}"))[0] for kind in ("itc", "DAT"))
    rms = np.sqrt(np.mean((ours - origin) ** 2))
    print(f"RESULT {name} rms {rms:.3f}")
    assert rms < 0.25


@pytest.mark.parametrize("name", PAIRS)
@pytest.mark.slow
def test_dG_agrees_with_that_from_origin(name):
    dG = []
    for kind in ("itc", "DAT"):
        problem = mf.density(
            "itc", shared(f"itc/files/mg_edta/{name}.{kind}"), settings={"temperature": "25degC"}
        )
        sampled = sample(problem, "auto", seed=(0,))
        assert sampled.sound
        dG.append(np.median(sampled.scalars["dG"]))
    print(f"RESULT {name} dG {dG[0]:.3f} {dG[1]:.3f} difference {dG[0] - dG[1]:.3f}")
    assert abs(dG[0] - dG[1]) < 0.05


def test_a_trace_without_markers_gives_the_marked_file_s_heats():
    bare = shared("itc/files/mg_edta/Mg1EDTAp1aRAW.DAT")
    with pytest.raises(mf.InputError, match="set delay"):
        integrated(bare)
    heat, _, _ = integrated(bare, delay="1min", spacing="276s", shots="23x12uL")
    marked, error, _ = integrated(shared("itc/files/mg_edta/Mg1EDTAp1a.itc"))
    assert np.std(heat - marked) < np.median(error) / 2
