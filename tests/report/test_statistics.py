"""The statistics, against values worked out by hand, SciPy and enumeration."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

import offsupport as osu
from benchmarks.intervals import SHAPES, coverage, other_coverage

SCORES = [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 10]


def test_interquartile_mean_and_cvar_by_hand():
    assert osu.interquartile_mean(SCORES) == pytest.approx(0.35)
    assert osu.cvar(SCORES) == pytest.approx(0.05)
    assert osu.cvar(range(1, 11)) == pytest.approx((1 + 2 + 0.5 * 3) / 2.5)
    assert osu.cvar([np.nan, *SCORES, np.nan]) == pytest.approx(0.05)


@pytest.mark.parametrize("seeds", [1, 3, 10, 31])
def test_interquartile_mean_is_scipys_trimmed_mean(seeds):
    scores = np.random.default_rng(seeds).normal(size=(4, seeds))
    assert osu.interquartile_mean(scores) == pytest.approx(stats.trim_mean(scores, 0.25, axis=1))


def test_the_interval_of_a_mean_is_near_students():
    scores = np.random.default_rng(0).normal(size=12)
    found, expected = osu.estimate(scores), stats.ttest_1samp(scores, 0).confidence_interval()
    assert found.high - found.low == pytest.approx(expected.high - expected.low, rel=0.07)


def test_tasks_are_resampled_apart_unless_they_share_a_stratum():
    noise = np.random.default_rng(0).normal(size=30)
    tasks = np.array([noise, noise + 1000, noise - 1000, noise + 50])
    alone, apart, together = osu.estimate(noise), osu.estimate(tasks), osu.estimate(tasks, strata="aaaa")
    assert apart.high - apart.low == pytest.approx((alone.high - alone.low) / 2, rel=0.1)
    assert together.high - together.low == pytest.approx(alone.high - alone.low)


@pytest.mark.parametrize("seeds", [10, 30])
def test_intervals_cover_at_least_nine_in_ten(seeds):
    assert min(coverage([SHAPES["normal"]], seeds, 1000).values()) >= 0.9
    assert min(other_coverage(seeds, 300).values()) >= 0.9


@pytest.mark.parametrize(
    ("scores", "statistic", "value", "note"),
    [
        ([1, 2, 3, 4], "mean", 2.5, "too few seeds"),
        ([1, 2, 3], "cvar", np.nan, "too few seeds"),
        ([1, 2, 3, 4, 5, 6], "cvar", (1 + 0.5 * 2) / 1.5, "too few seeds"),
        ([0.3] * 9 + [0.1 + 0.2], "mean", 0.3, "no variation"),
        ([0] * 10, "iqm", 0, "no variation"),
        ([np.nan] * 10, "mean", np.nan, "no runs"),
    ],
)
def test_a_missing_interval_is_explained(scores, statistic, value, note):
    found = osu.estimate(scores, statistic)
    assert (found.value, found.note) == (pytest.approx(value, nan_ok=True), note)
    assert np.isnan([found.low, found.high]).all()


def test_chance_of_doing_worse_ignores_rounding():
    found = osu.chance_worse([0.3] * 10, 0.1 + 0.2)
    assert (found.value, found.low, found.high) == pytest.approx((0, 0, 1 - 0.025**0.1))
    assert osu.chance_worse([0, 1, 1, 1, np.nan], 0.5).value == 0.25


def test_paired_test_is_scipys_and_uses_the_pairing():
    rng = np.random.default_rng(0)
    first = rng.normal(0, 100, 10)
    second = first + rng.normal(1, 0.5, 10)
    assert osu.paired_test(first, second) == pytest.approx(stats.ttest_rel(first, second).pvalue)
    assert osu.paired_test(first, first) == 1
    assert osu.paired_test(np.ones(10), np.zeros(10)) == pytest.approx(stats.binomtest(10, 10).pvalue)
    assert np.isnan(osu.paired_test(first[:4], second[:4]))


def test_holm_by_hand():
    assert osu.holm([0.01, 0.04, np.nan, 0.03, 0.005]) == pytest.approx([0.03, 0.06, np.nan, 0.06, 0.02], nan_ok=True)


def test_a_failed_run_loses_and_reaches_no_score():
    assert osu.probability_of_improvement([2, 1, np.nan, 0, np.nan], [1, 1, -9, np.nan, np.nan]).value == 0.6
    assert osu.performance_profile([0, 0.5, 1, np.nan], [-1, 0.5, 0.6, 2]).tolist() == [0.75, 0.5, 0.25, 0]


def test_expected_best_by_hand_and_by_enumeration():
    assert [osu.expected_best([0, 0.5, 1], budget) for budget in (1, 2, 3)] == pytest.approx([0.5, 13 / 18, 5 / 6])
    scores, merit = np.array([3.0, 1.0, 4.0, 1.5]), np.array([1, 2, 2, 0])
    best = [scores[max(draw, key=merit.__getitem__)] for draw in product(range(4), repeat=3)]
    assert osu.expected_best(scores, 3, judged_by=merit) == pytest.approx(np.mean(best))


def test_the_oracle_gains_nothing_from_noise():
    noise = np.random.default_rng(0).normal(size=(300, 20, 10))
    chosen = [scores[osu.oracle_choice(scores), np.arange(10)].mean() for scores in noise]
    assert noise.mean(2).max(1).mean() > 0.5  # what choosing on the same seeds would claim
    assert abs(np.mean(chosen)) < 0.07
