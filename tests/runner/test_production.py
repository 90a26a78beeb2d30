import numpy as np
import polars as pl
import pytest
import torch

from engine.adapter.catalogue import find_paper
from engine.errors import UsageError
from engine.runner import preflight
from engine.runner.execute import train_and_score
from engine.runner.in_process import Records
from engine.runner.plan import Variation
from engine.runner.production import Production
from engine.warehouse.recorder import Recorder
from tests.support.datasets import random_dataset

DATA = random_dataset()
TEST = preflight.splits_of(preflight.plain_variation("top-n"), DATA).test


def run_against(path, settings=None, **columns):
    pl.DataFrame(columns).write_csv(path)
    variation = Variation.of(find_paper("itemknn"), settings or {}, "strict", "default")
    [job] = variation.jobs(DATA, [1], production=Production.read(path, DATA))
    train_and_score(job, DATA, Recorder(records := Records()), torch.device("cpu"))
    return records, {finding["kind"]: finding["detail"] for finding in records.findings()}


def test_lists_that_have_seen_the_test_get_a_finding(tmp_path):
    records, findings = run_against(tmp_path / "l.csv", user=TEST.user, item=TEST.labels["item"], score=TEST.key)
    assert records.results()["production"]["ndcg_at_10"] == pytest.approx(1)
    assert "may have seen the test period" in findings["production_too_good"]


def test_missing_users_score_zero_and_unknown_ids_are_counted(tmp_path):
    user = [*np.repeat(np.arange(20), 120).astype(str), "nobody", "0"]
    item = [*np.tile(np.arange(120), 20).astype(str), "0", "nothing"]
    records, findings = run_against(tmp_path / "l.csv", user=user, item=item, rank=np.arange(len(user)))
    [result] = [r for r in records.of_type("result") if (r["variant"], r["metric"]) == ("production", "hit_at_10")]
    assert (result["role"], any(result["user_scores"][:20]), any(result["user_scores"][20:])) == (
        "baseline",
        True,
        False,
    )
    assert findings.keys() == {"production_missing_users", "production_unknown_ids"}
    assert findings["production_missing_users"].startswith("40 of 60 test users")
    assert "1 of the users and 1 of the items" in findings["production_unknown_ids"]


def test_lists_of_what_users_already_have_are_no_baseline_unless_repeats_count(tmp_path):
    train = preflight.splits_of(preflight.plain_variation("top-n"), DATA).train
    owned = {"user": train.user, "item": train.labels["item"], "score": train.key}
    records, _ = run_against(tmp_path / "l.csv", **owned)
    [found] = [finding for finding in records.findings() if finding["kind"] == "production_repeats"]
    assert (found["invalidates"], found["variant"]) == (True, "production")
    assert found["detail"].startswith("100% of the items")
    assert "production_repeats" not in run_against(tmp_path / "l.csv", {"repeats": True}, **owned)[1]


def test_a_file_in_other_ids_or_without_an_order_is_refused(tmp_path):
    with pytest.raises(UsageError, match=r"Only 0 of the 2 rows .* item ids include \['sku1', 'sku2'\]"):
        run_against(tmp_path / "l.csv", user=[1, 2], item=["sku1", "sku2"], rank=[1, 1])
    with pytest.raises(UsageError, match="needs a column named rank or score"):
        run_against(tmp_path / "l.csv", user=[1], item=[1])
