"""The verdict and the intervals: how often they err, and how soon they tell."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import air_solver as air
from air_solver.live.reports.evidence import STEPS, Duel, least_rate

ARMS = air.IndependentArms(list("abc"))


def table(visitors, conversions):
    rows = [
        (day, "abc"[a], n, s)
        for day, pairs in enumerate(zip(visitors, conversions, strict=True))
        for a, (n, s) in enumerate(zip(*pairs, strict=True))
    ]
    return pd.DataFrame(rows, columns=["day", "variant", "visitors", "conversions"])


def cycle(hour):
    return 0.05 * (1 + 0.7 * np.sin(hour * np.pi / 6))


def test_a_duel_is_a_fair_bet_by_enumeration():
    """At the true ratio its mean is at most 1, whatever the split and the level."""
    for sizes, rates in [((3, 5), (0.6, 0.3)), ((9, 1), (0.1, 0.2))]:
        own, rival = np.indices(np.add(sizes, 1)).reshape(2, -1)
        chances = stats.binom.pmf(own, sizes[0], rates[0]) * stats.binom.pmf(
            rival, sizes[1], rates[1]
        )
        odds, ratio = np.log([sizes[0] / sizes[1]]), np.log(rates[0] / rates[1])
        found = [
            Duel(x[None], y[None], odds).evidence(ratio) for x, y in zip(own, rival, strict=True)
        ]
        for level in (2, 5, 20):
            assert chances[np.exp(found) >= level].sum() <= 1 / level
        assert max(found) > 0.1


def test_a_rate_bound_lies_between_the_fixed_sample_one_and_twice_its_distance():
    for successes, plays in [(5, 40), (200, 10_000), (90_000, 100_000)]:
        fixed, rate = stats.beta.ppf(0.025, successes, plays - successes + 1), successes / plays
        assert rate - 2.2 * (rate - fixed) < least_rate(successes, plays, 0.025) < fixed
    assert STEPS.min() < 0.003


def test_few_tests_of_no_difference_ever_name_a_winner_and_the_intervals_cover():
    """Adaptive traffic, a cycle, and one arm's results three batches late; a look after each."""
    wrong = missed = changed = 0
    for seed in range(40):
        rng, agent = np.random.default_rng(seed), air.Agent(air.Thompson(), ARMS, seed)
        late, expected, errors = [], [], np.zeros(3, bool)
        for hour in range(24):
            batch = agent.ask(batch=300)
            counts = {a: rng.binomial(n, cycle(hour)) for a, n in batch.sizes.items()}
            expected.append([batch.sizes.get(a, 0) * np.array([1, cycle(hour)]) for a in "abc"])
            late.append((batch.id, counts))
            agent.tell(batch.id, counts={a: s for a, s in counts.items() if a != "c"})
            if hour >= 3:
                agent.tell(late[hour - 3][0], counts=late[hour - 3][1])
            report = agent.report()
            plays, totals = np.sum([np.zeros((3, 2)), *expected[: report.plays.sum() // 300]], 0).T
            assert plays.tolist() == report.plays.tolist()
            means, (low, high) = totals / plays.clip(1), report.lift_intervals.T
            outside = ((means < report.intervals[:, 0]) | (means > report.intervals[:, 1])).any()
            errors |= [
                bool(report.winner),
                outside or ((low > 0) | (high < 0)).any(),
                report.changed,
            ]
        wrong, missed, changed = np.add([wrong, missed, changed], errors)
    assert max(wrong, missed, changed) <= 2


def test_a_lift_of_30_percent_at_2_percent_is_found_within_40000_visitors():
    rng, visitors = np.random.default_rng(0), np.full((20, 2), 1000)
    reports = [
        air.report(table(visitors, rng.binomial(visitors, [0.02, 0.026]))) for _ in range(150)
    ]
    assert np.mean([x.winner == "b" for x in reports]) >= 0.8
    ends = np.array([x.lift_intervals[0] for x in reports if x.leader == "b"])
    assert np.mean((ends[:, 0] < 1 / 1.3 - 1) & (ends[:, 1] > 1 / 1.3 - 1)) >= 0.95


def test_a_split_that_moves_with_the_rates_does_not_mislead():
    visitors = np.array([[90_000, 10_000], [10_000, 90_000]])
    counts = table(visitors, (visitors * [[0.02, 0.018], [0.06, 0.054]]).round())
    report = air.report(counts)
    assert report.rates[1] > 2 * report.rates[0]
    assert (report.leader, report.changed) == ("a", False)
    assert report.lifts[1] == pytest.approx(-0.1, abs=0.003)
    assert report.chance_best[0] > 0.99
    assert "steady traffic" in " ".join(air.report(counts.drop(columns="day")).notes)


def test_chances_and_losses_are_those_of_beta_posteriors():
    report = air.report(table([[1000, 1200, 900]], [[50, 70, 40]]))
    draws = np.random.default_rng(0).beta([51, 71, 41], [968, 1148, 878], (400_000, 3))
    np.testing.assert_allclose(report.chance_best, np.bincount(draws.argmax(1)) / 4e5, atol=0.005)
    np.testing.assert_allclose(report.expected_loss, draws.max(1).mean() - draws.mean(0), rtol=0.03)
    assert (report.winner, report.leader) == (None, "b")
    assert report.verdict.startswith("Not yet")


@pytest.mark.parametrize("turn", [8, 15, 26])
def test_a_change_of_the_best_action_is_reported_and_names_no_winner(turn):
    visitors, rates = (
        np.full((30, 2), 5000),
        np.where(np.arange(30)[:, None] < turn, [0.06, 0.04], [0.04, 0.06]),
    )
    report = air.report(table(visitors, np.random.default_rng(0).binomial(visitors, rates)))
    assert (report.winner, report.changed) == (None, True)
    assert "best action seems to have changed" in " ".join(report.notes)


def test_prices_are_judged_by_revenue():
    log = pd.DataFrame({"price": [10, 20], "visitors": 20_000, "sales": [2000, 1500]})
    report = air.report(log)
    assert (report.winner, report.lifts[0]) == ("20", pytest.approx(-1 / 3, abs=0.002))
    assert report.lift_intervals[0, 0] < -1 / 3 < report.lift_intervals[0, 1]
    assert air.report(log, payoff=1).winner == "10"


def test_outcomes_that_never_came_make_no_winner():
    agent, rng = air.Agent(air.Uniform(), air.IndependentArms(2), 0), np.random.default_rng(0)
    batch = agent.ask(batch=4000)
    agent.drop([x.id for x in batch if x.action == "1" and x.id % 2])
    agent.tell({x.id: rng.random() < 0.3 for x in agent.pending()})
    assert agent.report().winner is None


def test_real_rewards():
    rng, winners = np.random.default_rng(0), []
    for lift in [0.0] * 40 + [0.25] * 10:
        day = np.arange(3000) // 300
        second = rng.random(3000) < np.where(day < 5, 0.2, 0.8)
        revenue = rng.exponential(1 + lift * second) * (5 + day)
        log = pd.DataFrame({"day": day, "group": np.where(second, "b", "a"), "revenue": revenue})
        winners.append(air.report(log).winner)
    assert winners[:40].count(None) >= 38
    assert winners[40:].count("b") >= 7


def test_where_rewards_are_hidden_the_hypotheses_decide():
    models, rng = air.example("dose-finding"), np.random.default_rng(0)
    agent = air.Agent(air.Uniform(), models, 0)
    assert agent.report().leader is None
    batch = agent.ask(batch=3000)
    agent.tell(
        batch.ids,
        [
            int(rng.random() < models.likelihood[1, models.actions.index(x.action), 1])
            for x in batch
        ],
    )
    report = agent.report()
    assert report.winner == models.actions[models.rewards[1].argmax()]
    assert models.hypotheses[1] in report.hypotheses
    assert len(report.plot().axes) == 1


def test_an_agent_and_its_exported_log_agree(tmp_path):
    agent = air.Agent(air.Uniform(), ARMS, 0)
    assert "no results" in repr(agent.report())
    for _ in range(5):
        batch = agent.ask(batch=3000)
        agent.tell(
            batch.id, counts={a: n // (8 if a == "b" else 12) for a, n in batch.sizes.items()}
        )
    agent.export(tmp_path / "log.csv")
    ours, theirs = agent.report(), air.report(tmp_path / "log.csv")
    assert ours.winner == theirs.winner == "b"
    assert sorted(ours.rates) == sorted(theirs.rates)
    assert agent.report(since=12_001).plays.sum() == 3000
    assert len(ours.plot(tmp_path / "a.png").axes[0].lines) == 3


def test_a_winner_beside_an_interval_that_reaches_zero_is_explained():
    explained = []
    for wins in range(130, 190, 3):
        counts = {"arm": list("abcd"), "visitors": 5000, "conversions": [wins, 100, 60, 60]}
        report = air.report(pd.DataFrame(counts))
        if report.winner:
            explained.append(any("still reaches 0" in note for note in report.notes))
            assert explained[-1] == (report.lift_intervals[1, 1] > 0)
    assert set(explained) == {True, False}
