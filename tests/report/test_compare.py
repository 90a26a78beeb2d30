import json

import numpy as np
import pytest
from click.testing import CliRunner

from tests.support.stored import storing
from workbench.cli.main import main


@pytest.fixture(scope="module")
def compare(tmp_path_factory):
    warehouse = tmp_path_factory.mktemp("compare") / "warehouse.duckdb"
    rng = np.random.default_rng(0)
    scores = rng.random((3, 20))
    gain = rng.normal(0.1, 0.02, (3, 20))
    with storing(warehouse) as store:
        for name, figures, fields, users in (
            ("aaa", scores, {"config": {"lr": 0.1, "width": 8}}, "u"),
            ("bbb", scores + gain, {"config": {"lr": 0.2, "width": 8}, "code_version": "v2"}, "u"),
            ("ccc", scores + gain, {"dataset_fingerprint": "other"}, "v"),
        ):
            store.experiment(name, **{"dataset_fingerprint": "f"} | fields)
            for seed in range(3):
                store.run(name, seed, run_id=f"run-{name}-{seed}", user_ids=[f"{users}{n}" for n in range(20)])
                store.figures(name, f"model_{name}", [figures[seed]], role="method", run_id=f"run-{name}-{seed}")
        store.add("findings", experiment_id="ccc", kind="leak", detail="A leak.", invalidates=True)
    return lambda *arguments: CliRunner().invoke(main, ["compare", *arguments, "--warehouse", str(warehouse)])


def test_it_names_what_differs_and_pairs_the_users(compare):
    found = json.loads(compare("a", "b", "--json").stdout)
    assert found["differences"]["config"] == {"lr": {"a": 0.1, "b": 0.2}}
    assert found["differences"]["code"] == {"code_version": {"a": "v1", "b": "v2"}}
    assert found["differences"]["data"] == {}
    [row] = found["results"]
    assert (row["verdict"], row["interval_method"]) == ("better", "seeds and users")
    assert row["delta"] == pytest.approx(0.1, abs=0.01)
    assert row["is_primary"] is True


def test_other_data_gets_its_means_and_no_verdict(compare):
    found = json.loads(compare("ccc", "aaa", "--json").stdout)
    [row] = found["results"]
    assert (row["verdict"], row["lift_percent"], row["p_value"], found["comparable"]) == (None, None, None, False)
    assert row["baseline_mean"] > row["mean"] > 0
    assert "different data" in found["warnings"][0]


def test_a_run_stands_for_its_experiment(compare):
    text = compare("run-bbb-1", "aaa").stdout
    assert "worse" in text
    assert "lr" in text
    assert "width" not in text


def test_an_unknown_id_is_wrong_usage(compare):
    done = compare("aaa", "zzz")
    assert (done.exit_code, "zzz" in done.stderr) == (2, True)
