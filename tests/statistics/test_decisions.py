"""The rules behind a recommendation. Each case differs from a clear gain in the one thing that its rule is about."""

import re

import numpy as np
import pytest

from engine.summary.decisions import REASONS, read_decisions, recommendation_text
from tests.support.stored import storing

USERS = 400
RNG = np.random.default_rng(0)
SERVED = 0.3 + 0.4 * RNG.random(USERS)
NOISE = np.repeat([[1, -1]], USERS // 2, axis=0).ravel() * 0.05  # its mean is zero, in each half too
HALVES = {"light users": slice(USERS // 2), "heavy users": slice(USERS // 2, None)}


def gaining(percent, noise=1):
    return SERVED * (1 + percent / 100) + noise * NOISE


# By rule: what differs. `found` is a finding's kind.
CASES = {
    "invalid": {"found": "leak"},
    "smoke": {"budget": "smoke"},
    "historical": {"protocol": "historical"},
    "stand_in": {"found": "stand_in"},
    "too_few_seeds": {"deterministic": False},
    "unfair": {"method": gaining(-20), "found": "precondition_failed"},
    "leaky_production": {"method": gaining(-20), "found": "production_too_good"},
    "worse": {"method": gaining(-20)},
    "too_small": {"method": gaining(0.5)},
    "inconclusive": {"method": gaining(3, noise=6)},
    "control_matches": {"arms": {"production": SERVED, "popularity": gaining(30)}},
    "incomplete_production": {"found": "production_missing_users"},
    "ignores_time": {"found": "random_split"},
    "fragile": {"method": SERVED + 0.004 + np.r_[np.zeros(USERS - 5), np.full(5, 2)]},
    "no_production": {"arms": {"popularity": SERVED}},
    "unsliced": {"slices": {}},
    "slice_loss": {"method": np.r_[gaining(-10)[: USERS // 2], gaining(50)[USERS // 2 :]]},
    "may_be_small": {"method": gaining(2.5)},
    "clear_gain": {},
}


def enter(store, name, benchmark, *, method=None, arms=None, found=None, slices=HALVES, **fields):
    arms = {"method": [gaining(20) if method is None else method]} | (arms or {"production": SERVED})
    store.entry(name, arms, benchmark_id=benchmark, **{"deterministic": True} | fields)
    for group, members in slices.items():
        store.slice(name, group, members)
    if found:
        store.add("findings", experiment_id=name, kind=found, detail=f"Found {found}.", invalidates=found == "leak")


def add_rivalries(store):
    enter(store, "large", "pick", method=CASES["slice_loss"]["method"] + 0.05)
    enter(store, "modest", "pick", method=gaining(10))
    enter(store, "leaking", "pick", method=gaining(90), found="leak")

    enter(store, "tuned-1", "tuned", method=gaining(-20), validation=0.9)
    enter(store, "tuned-2", "tuned", method=gaining(20), validation=0.1)

    enter(store, "early", "replaced")
    enter(store, "late", "replaced", arms={"production": gaining(10, noise=0)})
    enter(store, "plain", "repeats", arms={"popularity": SERVED, "buy_again": gaining(40, noise=0)})

    # Significant when taken alone, at p = 0.02.
    enter(store, "alone", "one", method=gaining(7, noise=6))
    for number in range(6):
        enter(store, f"among{number}", "six", method=gaining(0 if number else 7, noise=6))
        enter(store, f"swept-{number}", "swept", method=gaining(7, noise=6), validation=-number)

    store.paper("own", headline_variants=["strong"])
    steady = np.array([0.500, 0.501, 0.499])
    arms = {"baseline": [0.5] * 3, "method": (steady + 0.1).tolist(), "strong": [0.7] * 3}
    store.experiment("own", arms, paper="own", benchmark_id="own")
    store.experiment("noisy", {"baseline": [0.5] * 3, "method": [0.50, 0.53, 0.56]}, paper="noisy", origin="logged")
    arms = {"baseline": [0.5] * 3, "method": (steady - 0.1).tolist()}
    store.experiment("loss", arms, paper="loss", origin="logged", metric="rmse")
    store.experiment("old", arms, paper="old", origin="ingested")


@pytest.fixture(scope="module")
def decided(tmp_path_factory):
    with storing(tmp_path_factory.mktemp("decisions") / "warehouse.duckdb") as store:
        for rule, case in CASES.items():
            enter(store, rule, rule, **case)
        add_rivalries(store)
        ids = list(store.keyed("experiments"))
        found = {row["experiment_id"]: row for row in read_decisions(store.connection, ids)}
        return found, store.keyed("decision_rules", "rule")


@pytest.fixture
def rows(decided):
    return decided[0]


def test_each_rule_applies_to_its_case_and_has_its_words(decided):
    rows, rules = decided
    assert list(rules) == list(CASES) == list(REASONS)
    assert {rule: rows[rule]["rule"] for rule in CASES} == {rule: rule for rule in CASES}
    for rule in CASES:
        assert rules[rule]["recommendation"].split()[0] in recommendation_text(rows[rule]).lower()
        assert "None" not in recommendation_text(rows[rule])
    assert [rule for rule in CASES if rows[rule]["recommendation"] == "adopt"] == ["clear_gain"]
    assert "loses on light users" in recommendation_text(rows["slice_loss"])


def test_the_pick_is_the_largest_valid_gain_and_a_leak_does_not_spread_to_production(rows):
    assert [rows[name]["preference"] for name in ("large", "modest", "leaking")] == [1, 2, 3]


def test_validation_chooses_the_setting_that_is_judged(rows):
    assert (rows["tuned-1"]["rule"], "tuned-2" in rows) == ("worse", False)


def test_the_rival_is_the_latest_production_or_the_best_plain_arm(rows):
    assert rows["early"]["lift_percent"] == pytest.approx(100 * (1.2 / 1.1 - 1))
    assert (rows["early"]["rule"], rows["late"]["rule"]) == ("unsliced", "clear_gain")
    assert (rows["plain"]["baseline"], rows["plain"]["rule"]) == ("buy_again", "worse")


def test_a_gain_is_corrected_for_the_methods_and_settings_tried(rows):
    assert [rows[name]["verdict"] for name in ("alone", "among0", "swept-0")] == ["better", *["inconclusive"] * 2]


def test_on_its_own_task_a_paper_must_beat_its_strongest_rival(rows):
    assert (rows["own"]["baseline"], rows["own"]["rule"]) == ("strong", "worse")


def test_logged_scripts_are_judged_by_their_direction_and_ingested_files_are_not(rows):
    assert (rows["loss"]["rule"], "old" in rows) == ("no_production", False)
    assert "lower is better" in recommendation_text(rows["loss"])


def test_an_inconclusive_row_says_what_would_settle_it(rows):
    # A gain of 0.015 with a deviation of 0.3 needs (2.8 × 0.3 / 0.015)² users.
    assert rows["inconclusive"]["users_needed"] == pytest.approx(3136, rel=0.05)
    remedy = r"([\d,]+) test users, from a log with ([\d.]+) times the users, would settle it"
    said = re.search(remedy, recommendation_text(rows["inconclusive"]))
    assert float(said[2]) == pytest.approx(int(said[1].replace(",", "")) / 400, rel=0.05)
    # A gain of one standard deviation needs 10 pairs, by the usual tables.
    assert "About 10 new seeds" in recommendation_text(rows["noisy"])


def test_of_ten_methods_that_equal_production_one_is_seldom_recommended(store):
    rng = np.random.default_rng(0)
    for number in range(200 * 10):
        arms = {"method": [SERVED[:60] + rng.normal(0, 0.1, 60)], "production": SERVED[:60]}
        store.entry(f"e{number}", arms, benchmark_id=f"b{number // 10}", deterministic=True)
    [found] = store.select(
        "SELECT avg(alone::INT) AS alone, avg(called::INT) AS called FROM (SELECT bool_or(ci95_low > 0) AS alone, "
        "bool_or(recommendation IN ('adopt', 'test online')) AS called FROM decisions GROUP BY benchmark_id)"
    )
    assert found["called"] <= 0.05
    assert found["alone"] > 0.15
