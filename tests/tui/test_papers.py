import numpy as np

from engine import track
from tests.support.screens import opened
from tests.support.stored import claim, storing


async def test_claims_stand_beside_local_and_historical_results(warehouse):
    with storing(warehouse) as store:
        unmeasured = {"claim": "ms", "description": "Serving time", "value": 19, "unit": "ms", "setting": "online"}
        store.paper(title="A Title", omitted=["The serving stack."], claims=[claim("gain", 20.0), unmeasured])
        baseline = [0.50, 0.51, 0.52]
        store.experiment("older", {"baseline": baseline, "method": [0.6, 0.611, 0.62]}, changed={"lr": 0.5})
        store.experiment("newer", {"baseline": baseline, "method": [0.45, 0.461, 0.47], "no_mask": [0.4, 0.6, 0.5]})
        store.experiment("past", {"baseline": [0.5], "method": [0.55]}, origin="ingested")
        store.add("findings", experiment_id="past", kind="doubt", detail="The file's interval is too narrow.")

    async with opened(warehouse, size=(120, 60)) as user:
        await user.finds(r"p +▼ worse +-9\.74% .* \? too few seeds")
        await user.sees("The serving stack.", "Serving time", "The file's interval is too narrow.")
        await user.finds(r"no mask .*├.*●.*┤ +~ inconclusive +ablation")
        published, worse, past = (user.line(text) for text in ("◆  ", "proxy: disagrees", "history +10"))
        assert "▼ worse" in worse
        assert worse.index("●") < worse.index("┊") < past.index("●") < published.index("◆")

        await user.press("e")
        await user.sees("Every metric (d 1)", "lr=0.5", "experiment 2 of 3")
        assert "no mask" not in user.screen


async def test_an_empty_warehouse_offers_the_history_and_a_run(warehouse):
    async with opened(warehouse) as user:
        await user.sees("h loads the history", "r runs this paper", "not run")
        await user.press("h")
        await user.finds(r"SORT-Gen +· not run +✗ leaked")
        await user.sees_no("Nothing has been run")
        await user.until(lambda: not user.app.processes)
        await user.pilot.resize_terminal(120, 120)
        await user.sees("Every metric")
        assert all("leaked" in line.lower() for line in user.lines if "+5.10%" in line)
        assert user.screen.count("+5.10%") > 2


async def test_a_file_that_is_no_warehouse_is_reported_and_left_alone(warehouse):
    warehouse.parent.mkdir()
    warehouse.write_text("notes " * 5000)
    async with opened(warehouse, size=(200, 24)) as user:
        await user.sees("is corrupt or is not a DuckDB file")
    assert warehouse.read_text() == "notes " * 5000


async def test_the_methods_label_and_its_headline_rival_come_first(warehouse):
    with storing(warehouse) as store:
        store.paper(headline_variants=["tuned"], claims=[claim("gain", 20.0)])
        store.experiment("e", {"baseline": [0.50, 0.51, 0.52], "tuned": [0.7, 0.712, 0.72]})
        store.figures("e", "method", [0.6, 0.611, 0.62], label="no LLM")
    async with opened(warehouse, size=(80, 24)) as user:
        await user.sees("no LLM is ▲ better than baseline on NDCG", "▼ worse than tuned: -14")
        assert "It loses to tuned." in user.prose


async def test_it_leads_with_the_idea_the_claim_the_outcome_the_data_and_the_fairness(warehouse):
    with storing(warehouse) as store:
        claimed = claim("gain", -20.0, metric="error_rate") | {"description": "Errors online", "baseline": "BERT"}
        store.paper(name="Nice", summary="Asks twice.", own_kind="judgements", claims=[claimed])
        arms = {"baseline": [0.50, 0.51, 0.52], "method": [0.6, 0.611, 0.62]}
        for name in ("own", "e5f6a7b8"):
            store.experiment(name, metric="error_rate", dataset="shop", benchmark_id="b")
            for seed in range(3):
                store.run(name, seed)
            for variant, figures in arms.items():
                store.figures(name, variant, figures, metric="error_rate", higher_is_better=False)
        store.add("findings", experiment_id="e5f6a7b8", kind="stand_in", detail="Ratings stand in.")
        store.add("findings", experiment_id="e5f6a7b8", kind="precondition_failed", detail="The teacher is weak.")

    async with opened(warehouse) as user:
        await user.sees("It proposes")
        assert (
            "It proposes Asks twice. It claims Errors online: -20.00% against “BERT”. "
            "Here Nice is ▼ worse than baseline on error rate (lower is better): +19.67%"
        ) in user.prose
        assert "A fair test? Yes. The data holds judgements" in user.prose  # though the stand-in ran later
        await user.press("e")
        await user.sees("No. Ratings stand in.")
        assert "On shop, 3 seeds. A fair test? No. Ratings stand in. A precondition failed: The teacher" in user.prose
        assert "e5f6" not in user.screen


async def test_a_stand_in_and_a_control_are_named_as_such_and_support_no_claim(warehouse):
    rng = np.random.default_rng(0)
    with storing(warehouse) as store:
        store.paper(name="Nice", own_kind="judgements", claims=[claim("gain", 20.0)])
        for dataset in ("shop", "films", "generated-judgements"):
            arms = {arm: list(rng.normal(level, 0.01, (3, 40))) for arm, level in (("baseline", 0.5), ("method", 0.6))}
            store.experiment(dataset, arms, dataset=dataset, benchmark_id=dataset)
        store.add("findings", experiment_id="films", kind="stand_in", detail="Ratings stand in.")

    async with opened(warehouse, size=(160, 48)) as user:
        await user.finds(r"(?s)against .*Nice +▲ better .* baseline .*of Nice against baseline")
        await user.finds(r" shop +\+.*▲ better +proxy: agrees")
        await user.finds(r" stand-in +\+.*▲ better +not a fair test")
        await user.finds(r" control +\+.*▲ better +not a fair test")
        await user.sees("shop, 40 test queries", "films, 40 test users")
        await user.press("E")
        await user.sees("No. The data is generated")


async def test_a_smoke_result_has_one_verdict(warehouse):
    with storing(warehouse) as store:
        store.paper(claims=[claim("gain", 20.0)])
        store.experiment("e", {"baseline": [0.50, 0.51, 0.52], "method": [0.45, 0.461, 0.47]}, budget="smoke")
    async with opened(warehouse, size=(120, 50)) as user:
        await user.sees("▼ worse (smoke)", "No. A smoke budget", "Claims that are not measured")
        assert "inconclusive" not in user.screen


async def test_rows_and_the_cursor_keep_their_places_as_runs_finish(warehouse):
    def finish(paper, seed):
        with track(paper, seed=seed) as run:
            run.result("baseline", role="baseline", ndcg=0.5 + seed / 100)
            run.result("method", role="method", ndcg=0.7 + seed / 99)

    for paper, seed in (("beta", 1), ("beta", 2), ("alpha", 1)):
        finish(paper, seed)
    async with opened(warehouse, size=(100, 40)) as user:
        await user.finds(r"(?s)alpha +\? too few seeds.*beta +\? too few seeds.*╭─ alpha")
        finish("aardvark", 1)
        finish("beta", 3)
        await user.finds(r"(?s)alpha +\? too few seeds.*beta +▲ better.*╭─ alpha")
        await user.press("end")
        await user.sees("╭─ aardvark")


async def test_the_paper_that_it_opens_on_is_in_sight(warehouse):
    with storing(warehouse) as store:
        for paper in ("sort-gen", "coral", "melo", "taosr1", "bpr", "ease", "ials", "sasrec"):
            store.experiment(paper, {"baseline": [0.50, 0.51, 0.52], "method": [0.6, 0.611, 0.62]}, paper=paper)
    async with opened(warehouse, size=(80, 24)) as user:
        await user.finds(r"│SASRec +▲ better")
