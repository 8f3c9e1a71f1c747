"""Each family's verdicts and intervals, on simulations that were made without sight of its priors."""

import math

import pytest
from everyday import FAMILIES
from everyday.measuring import CLEAN, NO_SIGNAL, Answer, Figures, Outcome, Share, measure

HELD_OUT = 3000  # no prior or threshold was chosen with a seed from here on in view


def figures(model, kinds, runs):
    seeds = range(HELD_OUT, HELD_OUT + runs)
    found = Figures([measure(model, kind, seed) for kind in kinds for seed in seeds])
    print(found)
    return found


@pytest.mark.slow
@pytest.mark.parametrize("model", FAMILIES)
def test_clean_runs_pass_and_cover_the_truth_at_little_cost_in_width(model):
    found = figures(model, [CLEAN], 100)
    assert found.coverage.value >= 0.92
    assert found.passes.value >= 0.90
    assert found.widening <= 1.5


@pytest.mark.slow
@pytest.mark.parametrize("model", FAMILIES)
def test_everyday_faults_seldom_pass_with_the_truth_outside_the_interval(model):
    faults = [kind for kind in FAMILIES[model].kinds if kind not in (CLEAN, NO_SIGNAL)]
    found = figures(model, faults, 20)
    assert found.misleading.value <= 0.10
    assert not {kind: str(share) for kind, share in found.misleading_by_kind.items() if share.value > 0.25}


@pytest.mark.slow
@pytest.mark.parametrize("model", FAMILIES)
def test_runs_with_no_signal_get_no_number(model):
    assert figures(model, [NO_SIGNAL], 100).numbers.value <= 0.01


def test_the_figures_count_bounds_warnings_and_refusals_as_they_should():
    def outcome(kind, verdict, answer, as_written=None):
        return Outcome("any", kind, 0, {"Kd": 2.0}, verdict, answers={"Kd": answer}, as_written=as_written)

    runs = [
        outcome(CLEAN, "pass", Answer(1, 4), Answer(1.5, 3)),
        outcome(CLEAN, "refused", Answer()),
        outcome("hook", "pass", Answer(3, 4)),
        outcome("hook", "warn", Answer(3, 4)),
        outcome("hook", "pass", Answer(high=3)),
        outcome("hook", "pass", Answer(low=3)),
        outcome(NO_SIGNAL, "warn", Answer(3, 4)),
        outcome(NO_SIGNAL, "warn", Answer()),
    ]
    found = Figures([Outcome.restored(each.stored()) for each in runs])
    assert found.coverage == found.passes == found.numbers == Share(1, 2)
    assert found.misleading == Share(2, 4)
    assert math.isclose(found.widening, 2)
