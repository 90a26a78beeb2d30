import numpy as np
import pytest
from scipy import stats

OLD = [0.50, 0.52, 0.48]
NEW = [0.60, 0.63, 0.575]


def only(store, view="lifts"):
    [row] = store.select(f"SELECT * FROM {view}")
    return row


def test_aggregates_give_a_t_interval_and_no_spread_for_one_seed(store):
    store.experiment("three", {"method": NEW})
    store.experiment("one", {"method": [0.6]})
    store.figures("three", "method", [9.0] * 3, split="validation")
    found = store.keyed("aggregates")
    expected = stats.ttest_1samp(NEW, 0).confidence_interval()
    assert (found["three"]["ci95_low"], found["three"]["ci95_high"]) == pytest.approx(tuple(expected))
    assert [found["one"][name] for name in ("n", "mean", "std", "ci95_low")] == [1, 0.6, None, None]


def test_per_seed_figures_get_a_paired_t_interval(store):
    store.experiment("e", {"baseline": OLD, "method": NEW})
    row, expected = only(store), stats.ttest_rel(NEW, OLD)
    assert (row["ci95_low"], row["ci95_high"]) == pytest.approx(100 * np.array(expected.confidence_interval()) / 0.5)
    assert row["p_value"] == row["p_holm"] == pytest.approx(expected.pvalue, abs=1e-6)
    assert (row["verdict"], row["interval_method"], row["n"]) == ("better", "paired t", 3)


def test_the_crossed_error_is_that_of_a_two_way_analysis_of_variance(store):
    rng = np.random.default_rng(0)
    old = rng.random((4, 30))
    gain = rng.normal(0, 0.1, (4, 30)) + rng.normal(0, 0.1, 30) + rng.normal(0, 0.02, (4, 1))
    store.experiment("e", {"baseline": old, "method": dict(reversed(list(enumerate(old + gain))))})
    residual = gain - gain.mean(0) - gain.mean(1, keepdims=True) + gain.mean()
    squares = 30 * gain.mean(1).var(ddof=1) + 4 * gain.mean(0).var(ddof=1) - (residual**2).sum() / (3 * 29)
    row = only(store)
    assert row["standard_error"] == pytest.approx(np.sqrt(squares / 120), rel=1e-5)
    assert (row["users"], row["interval_method"]) == (30, "seeds and users")


def test_seeds_that_agree_cannot_hide_users_who_disagree(store):
    gain = np.tile([0.3, -0.28], 20)
    old = np.full(40, 0.5)
    store.experiment("e", {"baseline": [old] * 3, "method": [old + gain + 1e-4 * seed for seed in range(3)]})
    row = only(store)
    assert row["verdict"] == "inconclusive"
    assert row["detectable_percent"] > row["lift_percent"] > 0


def test_identical_seeds_are_judged_by_their_users_or_not_at_all(store):
    old, new = np.linspace(0.2, 0.6, 25), np.linspace(0.25, 0.8, 25)
    store.experiment("users", {"baseline": [old] * 3, "method": [new] * 3})
    store.experiment("none", {"baseline": [0.1] * 3, "method": [0.7] * 3})
    found = store.keyed("lifts")
    expected = stats.ttest_rel(new, old).confidence_interval()
    assert (found["users"]["delta_low"], found["users"]["delta_high"]) == pytest.approx(tuple(expected), rel=1e-5)
    assert [found["none"][name] for name in ("verdict", "p_value", "ci95_low")] == ["inconclusive", None, None]
    assert "no spread" in found["none"]["note"]


def test_equal_arms_are_inconclusive_and_a_constant_gain_is_not(store):
    scores = np.random.default_rng(0).random((3, 20))
    store.experiment("equal", {"baseline": scores, "method": scores})
    store.experiment("constant", {"baseline": OLD, "method": [value + 0.01 for value in OLD]})
    found = store.keyed("lifts")
    assert [found["equal"][name] for name in ("verdict", "p_value", "delta")] == ["inconclusive", 1, 0]
    assert found["constant"]["verdict"] == "better"


@pytest.mark.parametrize(
    ("metric", "stated", "verdict"),
    [("ndcg", None, "better"), ("rmse", None, "worse"), ("rmse", True, "better"), ("wobble", None, "higher")],
)
def test_the_verdict_respects_the_direction(store, metric, stated, verdict):
    store.experiment("e", {"baseline": OLD}, metric=metric)
    store.figures("e", "method", NEW, metric=metric, higher_is_better=stated)
    assert only(store)["verdict"] == verdict


def test_a_zero_baseline_has_no_percentage_and_a_negative_one_keeps_the_sign(store):
    store.experiment("zero", {"baseline": [0.0] * 3, "method": NEW})
    store.experiment("negative", {"baseline": [-value for value in NEW], "method": [-value for value in OLD]})
    zero, negative = map(store.keyed("lifts").get, ("zero", "negative"))
    assert (zero["lift_percent"], zero["ci95_low"], zero["verdict"]) == (None, None, "better")
    assert 0 < negative["ci95_low"] < negative["lift_percent"] < negative["ci95_high"]


def test_a_baseline_that_may_be_zero_leaves_the_percentage_unbounded(store):
    old = np.array([1.0] + [0.0] * 29)
    store.experiment("e", {"baseline": [old] * 3, "method": [np.tile([1.0, 0.0], 15)] * 3})
    row = only(store)
    assert (row["ci95_high"], row["verdict"]) == (None, "better")
    assert row["delta_low"] > 0


def test_few_seeds_get_no_verdict(store):
    store.experiment("one", {"baseline": [np.full(9, 0.5)], "method": [np.linspace(0.8, 0.9, 9)]})
    store.experiment("two", {"baseline": OLD[:2], "method": NEW[:2]})
    found = store.keyed("lifts")
    assert {row["verdict"] for row in found.values()} == {"too few seeds"}
    assert found["one"]["ci95_low"] is None


def test_only_shared_seeds_are_paired(store):
    store.experiment("e", {"baseline": OLD, "method": [*NEW, 99.0]})
    row = only(store)
    assert (row["n"], row["mean"]) == (3, pytest.approx(np.mean(NEW)))
    assert "left out" in row["note"]


def test_a_files_means_and_unshared_seeds_get_an_unpaired_interval(store):
    store.experiment("apart", {"baseline": OLD, "method": dict(zip((7, 8, 9), NEW, strict=True))})
    store.experiment("means", origin="ingested")
    store.run("means", None)
    for variant, values in (("baseline", OLD), ("method", NEW)):
        store.figures("means", variant, {None: np.mean(values)}, n=3, std=np.std(values, ddof=1))
    expected = stats.ttest_ind(NEW, OLD, equal_var=False)
    for row in store.keyed("lifts").values():
        assert (row["n"], row["interval_method"], row["df"]) == (3, "unpaired t", int(expected.df))
        assert row["delta"] / row["standard_error"] == pytest.approx(expected.statistic)


def test_per_seed_rows_come_before_a_files_mean(store):
    store.experiment("e", {"method": NEW}, origin="ingested")
    store.run("e", None)
    store.figures("e", "method", {None: 9.0}, n=3, std=1.0)
    assert only(store, "aggregates")["mean"] == pytest.approx(np.mean(NEW))


def test_holm_spares_the_primary_comparison_alone(store):
    gains = {"method": 0.03, "a": 0.03, "b": 0.1, "c": 0.001, "d": 0.002}
    arms = {name: [0.5 + gain + noise for noise in (-0.01, 0, 0.01)] for name, gain in gains.items()}
    store.experiment("e", {"baseline": [0.5] * 3, **arms})
    found = store.keyed("lifts", "variant")
    assert [found[name]["verdict"] for name in ("method", "a", "b")] == ["better", "inconclusive", "better"]
    assert "Holm" in found["a"]["note"]
    assert found["a"]["detectable_delta"] > found["method"]["detectable_delta"]
    ordered = [found[name] for name in "badc"]
    expected = np.minimum(1, np.maximum.accumulate([row["p_value"] * (4 - at) for at, row in enumerate(ordered)]))
    assert [row["p_holm"] for row in ordered] == pytest.approx(expected)
    assert store.select("SELECT p_holm FROM lifts WHERE variant = 'a'") == [{"p_holm": found["a"]["p_holm"]}]


def test_holm_treats_tied_p_values_alike_and_does_not_count_a_missing_one(store):
    store.experiment("e", {"baseline": OLD, "twin": NEW, "other_twin": NEW, "once": [0.6], "just_once": [0.7]})
    found = store.keyed("lifts", "variant")
    assert found["twin"]["p_holm"] == found["other_twin"]["p_holm"] == pytest.approx(2 * found["twin"]["p_value"])
    assert found["once"]["p_holm"] is found["just_once"]["p_holm"] is None


def test_lifts_are_the_comparisons_against_the_baseline_with_each_primary_row_first(store):
    store.paper(headline_variants=["tuned"])
    for name in "cab":
        store.experiment(name, {"baseline": OLD, "tuned": [0.70, 0.735, 0.67], "method": NEW, "bare": NEW})
    lifts = store.select("FROM lifts")
    assert [(row["experiment_id"], row["variant"]) for row in lifts] == [
        (name, variant) for name in "abc" for variant in ("method", "bare", "tuned")
    ]
    assert lifts == store.select(f"SELECT {', '.join(lifts[0])} FROM comparisons WHERE against_baseline")


def test_invalid_comes_first_and_reaches_only_its_arm(store):
    store.experiment("e", {"baseline": OLD[:2], "method": NEW[:2], "other": NEW[:2], "nan": [0.6, None]})
    store.add("findings", experiment_id="e", run_id="e/0", variant="method", detail="A leak.", invalidates=True)
    found = store.keyed("lifts", "variant")
    assert [found[name]["verdict"] for name in ("method", "other", "nan")] == ["invalid", "too few seeds", "invalid"]
    assert found["method"]["note"] == "A leak."
    store.add("findings", experiment_id="e", variant="baseline", detail="Broken.", invalidates=True)
    assert {row["verdict"] for row in store.select("SELECT * FROM lifts")} == {"invalid"}


def test_two_baselines_still_give_one_row_an_arm(store):
    store.experiment("e", {"baseline": OLD, "method": NEW})
    store.figures("e", "second", OLD, role="baseline")
    assert store.keyed("lifts", "variant")["method"]["baseline"] == "baseline"


def test_a_stated_lift_stands_only_where_there_are_no_figures(store):
    store.experiment("e", {"baseline": OLD}, origin="ingested")
    store.figures("e", "method", NEW, source="file")
    store.figures("e", "baseline", OLD, metric="mrr", source="file")
    store.figures("e", "method", NEW, metric="mrr", source="file")
    for metric in ("mrr", "click", "click"):
        store.add("reported_lifts", experiment_id="e", variant="method", metric=metric, lift_percent=5.1, n=1)
    found = store.keyed("lifts", "metric")
    assert (found["click"]["lift_percent"], found["click"]["verdict"]) == (5.1, "too few seeds")
    assert found["mrr"]["verdict"] == "better"


def test_comparisons_set_the_method_against_a_headline_arm(store):
    store.paper(headline_variants=["tuned"])
    store.experiment("e", {"baseline": OLD, "method": NEW, "tuned": [0.70, 0.735, 0.67], "plain": OLD})
    found = store.keyed("comparisons WHERE role = 'method'", "baseline")
    assert {name: (row["verdict"], row["is_primary"]) for name, row in found.items()} == {
        "baseline": ("better", True),
        "tuned": ("worse", True),
        "plain": ("better", False),
    }
    assert set(store.keyed("lifts", "variant")) == {"method", "tuned", "plain"}


def test_user_scores_name_their_users(store):
    store.experiment("e")
    store.run("e", 0, user_ids=["007", "7"])
    store.figures("e", "method", [np.array([0.25, 0.75])])
    assert {name: row["score"] for name, row in store.keyed("user_scores", "user_id").items()} == {
        "007": 0.25,
        "7": 0.75,
    }


@pytest.mark.parametrize("users", [21, 49, 124])
def test_scores_that_are_the_same_for_every_user_get_no_spread_from_rounding(store, users):
    store.experiment("constant", {"baseline": np.full((5, users), 1.0), "method": np.full((5, users), 8.0)})
    row = store.keyed("lifts", "variant")["method"]
    assert (row["delta"], row["standard_error"], row["detectable_delta"]) == (7, 0, None)


def test_a_few_users_cannot_win_a_verdict(store):
    def gaining(name, users, gainers):
        old = np.linspace(0.2, 0.4, users)
        store.experiment(name, {"baseline": [old] * 3, "method": [old + 0.1 * (np.arange(users) < gainers)] * 3})

    for users, gainers in ((1, 1), (2, 2), (19, 19), (20, 20), (500, 5), (500, 12)):
        gaining(f"{gainers} of {users}", users, gainers)
    found = store.keyed("lifts")
    assert {name for name, row in found.items() if row["verdict"] != "inconclusive"} == {"20 of 20", "12 of 500"}
    assert (found["2 of 2"]["p_value"], found["2 of 2"]["note"]) == (None, "A verdict needs 20 users, and there are 2.")
    assert "only 5 users" in found["5 of 500"]["note"]


def test_rounding_is_neither_a_spread_nor_a_gain(store):
    jitter = np.array([1e-9, -2e-9, 1.5e-9])
    store.experiment("jitter", {"baseline": (0.5 - jitter).tolist(), "method": (0.50025 + jitter).tolist()})
    store.experiment("offset", {"baseline": OLD, "method": [value + 1e-9 for value in OLD]})
    found = store.keyed("lifts")
    assert (found["jitter"]["verdict"], found["jitter"]["p_value"]) == ("inconclusive", None)
    assert (found["offset"]["verdict"], found["offset"]["delta"]) == ("inconclusive", 0)


def test_constant_scores_are_invalid_and_a_mere_tie_is_not(store):
    cases = {"zero": np.zeros((3, 30)), "eight": np.full((3, 30), 8.0), "logged": [1.0] * 3}
    for name, figures in (cases | {"tie": np.tile([0.0, 1.0], (3, 15))}).items():
        store.experiment(name, {"baseline": figures, "method": figures})
    found = store.keyed("lifts")
    assert {name for name, row in found.items() if row["verdict"] == "invalid"} == set(cases)
    assert "both score 8 on ndcg" in found["eight"]["note"]
    assert set(store.keyed("findings WHERE kind = 'constant_scores' AND invalidates")) == set(cases)


def test_seeds_that_scored_other_users_are_not_paired_by_user(store):
    scores = np.random.default_rng(0).random((2, 3, 30))
    store.experiment("e", origin="logged")
    for seed in range(3):
        store.run("e", seed, user_ids=[f"{seed}{user}" for user in range(30)])
    store.figures("e", "baseline", scores[0])
    store.figures("e", "method", scores[1])
    assert only(store)["interval_method"] == "paired t"
