"""Seeded tables with a known law, one for each way that a threshold could look better than it is."""

import numpy as np
import pytest

from baseliner.decisions import advice
from baseliner.decisions.costs import prices_of
from baseliner.decisions.optimiser import Optimiser
from baseliner.decisions.records import Action, Costs, Matrix
from baseliner.modeling.predictions import Predictions

COSTS = Costs(prices=Matrix(fp=10, fn=200))


def risks(rng, rows):
    return 1 / (1 + np.exp(3.1 - 1.3 * rng.standard_normal(rows)))


def sample(seed, rows, distort=lambda risk: risk, copies=1):
    rng = np.random.default_rng(seed)
    risk = risks(rng, rows)
    actual, block = (rng.random(rows) < risk).astype(float), np.arange(rows).repeat(copies)
    blocks = block if copies > 1 else None
    return Predictions(np.arange(len(block)), block % 5, actual[block], distort(risk)[block], blocks)


POPULATION = np.sort(risks(np.random.default_rng(0), 40_000))


def true_cost(threshold, costs=COSTS, distort=lambda risk: risk):
    return prices_of(costs).row_costs(POPULATION, distort(POPULATION) >= threshold).mean()


def test_the_exact_minimum_beats_one_half_and_a_miscalibrated_break_even():
    def overconfident(risk):
        return risk**2 / (risk**2 + (1 - risk) ** 2)

    chosen = [Optimiser(sample(seed, 5000, overconfident)).best(COSTS).threshold for seed in range(20)]
    floor = true_cost(10 / 210)
    assert np.mean([true_cost(threshold, distort=overconfident) for threshold in chosen]) < 1.03 * floor
    assert true_cost(prices_of(COSTS).break_even(), distort=overconfident) > 1.2 * floor
    assert true_cost(0.5, distort=overconfident) > 2 * floor


def test_the_expected_cost_is_unbiased_where_the_choosing_rows_flatter():
    flattery, bias, covered = [], [], []
    for seed in range(400):
        optimiser = Optimiser(sample(seed, 1000))
        choice, expected = optimiser.best(COSTS), optimiser.expected_cost(COSTS)
        truth = true_cost(choice.threshold)
        flattery.append(choice.confusion.cost_per_row - truth)
        bias.append(expected.value - truth)
        covered.append(expected.low <= truth <= expected.high)
    assert np.mean(flattery) < -0.35
    assert abs(np.mean(bias)) < 0.15
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize(("rows", "copies"), [(1000, 1), (10_000, 1), (1000, 6)])
def test_the_band_holds_the_truly_best_threshold(rows, copies):
    optimisers = (Optimiser(sample(seed, rows, copies=copies)) for seed in range(150))
    bands = np.array([advice.band(optimiser, COSTS, optimiser.best(COSTS)) for optimiser in optimisers])
    assert np.mean((bands[:, 0] <= 10 / 210) & (bands[:, 1] >= 10 / 210)) >= 0.9
    assert np.median(bands[:, 1]) < 0.2


def test_an_action_that_often_fails_needs_a_higher_threshold():
    offer = Costs(prices=Action(price=10, worth=200, success=0.3))
    optimiser = Optimiser(sample(1, 50_000))
    plain, right = optimiser.best(COSTS).threshold, optimiser.best(offer).threshold
    assert prices_of(offer).break_even() == pytest.approx(10 / 60)
    assert true_cost(right, offer) < true_cost(1.0, offer) < true_cost(plain, offer)


def test_weighing_each_amount_saves_what_it_says():
    rng = np.random.default_rng(5)
    costs = Costs(prices=Action(price=10, worth=1, success=0.5), amount="value")
    predictions, amounts = sample(2, 40_000), rng.lognormal(5, 1.2, 40_000)
    advised = advice.recommend(Optimiser(predictions, amounts), costs)
    gains = predictions.score * 0.5 * amounts - 10
    truth = gains[gains > 0].sum() / 40_000 - gains[predictions.score >= advised.threshold].sum() / 40_000
    saving = advised.row_by_row.saving_per_row
    assert 0 < saving.low < truth < saving.high
