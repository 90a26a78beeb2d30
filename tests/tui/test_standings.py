import re

import numpy as np

from tests.support.logs import shop_log, write_log
from tests.support.screens import opened
from tests.support.stored import storing
from workbench.tui.widgets.forest import ForestRow, interval_marks, scale_of_most


def write_shop(folder):
    """Its production model gives everyone the first aisle, which suits a quarter of the users."""
    (shop := folder / "shop").mkdir()
    write_log(shop_log(), shop / "events.csv")
    (shop / "items.csv").write_text("item,title\n" + "".join(f"p{n},Kettle [b]{n}\n" for n in range(96)))
    lists = "".join(f"u{user},p{item},{item + 1}\n" for user in range(120) for item in range(24))
    (folder / "mine.csv").write_text("user,item,rank\n" + lists)


async def test_a_launch_with_a_baseline_file_leads_to_standings_a_slice_trials_and_a_user(
    warehouse, tmp_path, monkeypatch
):
    write_shop(tmp_path)
    monkeypatch.chdir(tmp_path)
    async with opened(warehouse, "launch", size=(120, 36)) as user:
        await user.press("enter", *"knn", "space", *"rp3", "enter")
        await user.finds("papers +ItemKNN, RP3β")
        for name, value in (("dataset", "shop"), ("baseline", "mine.csv"), ("trials", "2")):
            await user.fill(name, value)
        await user.fill("benchmark")
        await user.press("enter", "down", "enter")
        await user.sees("itemknn rp3beta --dataset shop --benchmark top-n --baseline mine.csv --trials 2")
        await user.sees("✓ 2 runs, after 4 trials", "Settings of the benchmark")

        await user.press("ctrl+j")
        await user.sees("8,640 rows of events by 120 users, and 96 items", "timestamp = timestamp")
        assert not user.app.processes
        await user.press("enter")
        await user.sees("The runs have finished")
        await user.finds(r"(?s)▲ leader .*2 trials.*\d ★ production +0\.\d+ \(0\.\d+, 0\.\d+\) .*▼ worse")
        assert "top-n on shop" in user.screen

        await user.press("home", "enter")
        await user.sees("against production, on NDCG@10")
        await user.finds(r"all users +\d+ .*\+\d+.*▲ better")
        await user.press("down")
        await user.finds(r"light users: 0\.\d+ against 0\.\d+\.")

        await user.press("i")
        await user.sees("had 2 trials", "★ chosen")

        await user.press("u")
        await user.finds(r"history, latest first +(ItemKNN|RP3β) +production")
        await user.finds(r" 1 Kettle \[b\]\d+ +(✓ )?Kettle \[b\]\d+ +(✓ )?Kettle \[b\]\d+")
        first = (await user.finds(r"User (u\d+), 1 of"))[1]
        await user.press("right", "o")
        await user.finds(rf"User (?!{first},)u\d+, 2 of .*hits? and (ItemKNN|RP3β)")

        await user.press("escape", "l")
        await user.until(lambda: re.search(r"--benchmark top-n --baseline .*mine\.csv .*--needed", user.prose))
        await user.press("f3")
        await user.finds(r"(?m)^ \w{12} · shop")


def scores(level, seed):
    return np.clip(np.random.default_rng(seed).normal(level, 0.05, 60), 0, 1)


async def test_each_benchmark_has_its_own_table_with_cost_tuning_and_warnings(warehouse):
    plain = {"popularity": scores(0.1, 0), "production": scores(0.3, 1)}
    with storing(warehouse) as store:
        store.paper("fast", name="Fast[b]", summary="It is quick.")
        store.entry("fast", {"method": [scores(0.5, 2)], **plain}, deterministic=True, trials=20)
        store.entry("slow", {"method": [scores(0.2, seed) for seed in (3, 4, 5)], **plain})
        other = {"benchmark_id": "c", "benchmark_settings": {"k": 20}}
        store.entry(
            "slow-20", {"method": [scores(0.7, seed) for seed in (6, 7, 8)], "popularity": scores(0.1, 0)}, **other
        )

    async with opened(warehouse, "standings") as user:
        await user.finds(r"1 Fast\[b\] +0\.\d+ \(0\.\d+, 0\.\d+\) .*▲ leader .*20 trials")
        await user.finds(r"2 ★ production .*▼ worse")
        await user.finds(r"3 slow .*▼ worse .*untuned")
        await user.sees("not equally tuned", "It is quick.", "k=10", "k=20")
        await user.finds(r"Against production: \+\d+|It has the best NDCG")

        await user.press("b")
        await user.finds(r"1 slow +0\.(69|70)")
        assert "Fast" not in user.screen
        assert "equally tuned" not in user.screen


async def test_a_rival_with_too_few_seeds_is_unjudged_and_not_level(warehouse):
    plain = {"popularity": scores(0.1, 0)}
    with storing(warehouse) as store:
        store.entry("fast", {"method": [scores(0.5, 2)], **plain}, deterministic=True)
        store.entry("slow", {"method": [scores(0.2, 3)], **plain})
    async with opened(warehouse, "standings") as user:
        await user.sees("It has the best NDCG. There are too few seeds to judge it against slow.")


def test_one_huge_lift_does_not_squeeze_the_other_slices():
    rows = [ForestRow("", value, value - 5, value + 5) for value in (-12, 30, 60, 90, 26_000)]
    scale = scale_of_most(rows)
    marks = [interval_marks(row, scale, 37).plain for row in rows]
    assert len({line.index("●") for line in marks[:4]}) == 4
    assert marks[4].endswith("→")


async def test_without_standings_it_says_how_to_get_some(warehouse):
    async with opened(warehouse) as user:
        await user.press("8")
        await user.sees("No standings yet")
        await user.press("s", "u", "m", "b", "enter", "l")
        await user.sees("The same from a shell")
