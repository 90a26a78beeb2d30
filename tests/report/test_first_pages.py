import re

import numpy as np
import pytest
from click.testing import CliRunner

from tests.support.commands import command
from tests.support.logs import shop_log, write_log
from tests.support.stored import storing
from workbench.cli.main import main

RNG = np.random.default_rng(0)
SERVED = 0.3 + 0.4 * RNG.random(200)
TAIL = slice(50)


def entry(store, name, scores, **fields):
    arms = {"method": [scores + RNG.normal(0, 0.01, 200)], "production": SERVED, "popularity": SERVED / 2}
    store.entry(name, arms, deterministic=True, **fields)
    store.slice(name, "tail items", TAIL)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    warehouse = tmp_path_factory.mktemp("first") / "warehouse.duckdb"
    with storing(warehouse) as store:
        store.paper("big", name="<b>Big</b> {name}")
        entry(store, "big", np.r_[SERVED[TAIL] / 2, SERVED[50:] * 2])
        for number, (validation, gain) in enumerate([(0.9, 1.1), (0.1, 1.3), (0.2, 1.2)]):
            entry(store, f"swept-{number}", SERVED * gain, validation=validation)
        entry(store, "swept-trial", SERVED, origin="trial")
        store.entry("random", {"method": [SERVED * 2] * 3, "popularity": SERVED}, benchmark_id="r", dataset="films")
        store.add("findings", experiment_id="random", kind="random_split", detail="Random.")
        store.experiment("own", {"baseline": [0.5] * 3, "method": [0.4, 0.41, 0.42]}, paper="own", benchmark_id="o")
        for kind in ("stand_in", "precondition_failed"):
            store.add("findings", experiment_id="own", kind=kind, detail="Found.")

    def run(*arguments, code=0):
        done = CliRunner().invoke(main, ["report", *arguments, "--warehouse", str(warehouse)])
        assert done.exit_code == code, (done.output, done.exception)
        return done.output

    return run


@pytest.fixture(scope="module")
def page(report):
    return report("--title", "A <i>new</i> model?")


def test_the_first_page_is_the_benchmark_with_production(page):
    first = page.split("<h2")[1]
    assert re.findall(r"<h4>(.*)</h4>", first)[:2] == ["Standings on NDCG", "Cost beside gain"]
    assert "does any of 2 methods beat the model in production" in first
    assert re.search(r"Test &lt;b&gt;Big&lt;/b&gt; \{name\} online: it scores \+6.*, but loses on tail items\.", first)
    assert re.search(r"swept gains less, \+(9|10)\.\d\d%, but meets every rule", first)
    assert re.search(r"On tail items \(.*50 users\), it scores .*, -(49|50)\.\d\d%", first)
    widths = [float(width) for width in re.findall(r'<rect class="bar[^>]*width="([\d.]+)%', first)]
    assert widths[2] / widths[3] == pytest.approx(2, rel=0.01)  # production and popularity


def test_the_title_stays_text(page):
    assert "<title>A &lt;i&gt;new&lt;/i&gt; model?</title>" in page
    assert not re.search("<[ib]>", page)


def test_headings_carry_the_caveats(page):
    headings = re.findall(r"<h[23][^>]*>(.*)</h", page)
    assert "top-n on films (the split ignores time)" in headings
    assert headings.count("own on d (stand-in data; not a fair test)") == 2
    assert "Cannot tell whether own is worth it, because the data is a stand-in" in page


def test_a_sweep_is_one_section_of_its_best_by_validation_and_a_trial_is_none(page):
    assert re.findall(r"Experiment (swept-\w+)", page) == ["swept-0"]
    assert "name=swept-1" in page
    assert "swept-trial" not in page


def test_the_smallest_gain_and_a_narrower_report_change_the_recommendation(report):
    text = report("swept", "random", "--dataset", "d", "--min-gain", "15%", "--format", "markdown")
    assert re.search(r"swept is not worth it: .* a gain of 15% is ruled out", text)
    assert "films" not in text
    assert "percentage" in report("--min-gain", "0.02", code=2)


def test_it_says_what_was_scored_and_which_lists_production_is(warehouse, tmp_path):
    header, *lines = write_log(shop_log(), log := tmp_path / "shop.csv").read_text().splitlines()
    signed = [f"{line},{-1 if number % 50 == 0 else 1}" for number, line in enumerate(lines)]
    log.write_text("\n".join([f"{header},quantity", *signed]))
    lists = "".join(f"u{user},p{item},{item}\n" for user in range(120) for item in range(96))
    (mine := tmp_path / "my lists.csv").write_text("user,item,rank\n" + lists)
    for options in ([], ["--columns", "drop=returns"]):
        command("engine", "run", "itemknn", "--dataset", log, "--baseline", mine, *options, "--warehouse", warehouse)

    text = command("workbench", "report", "--format", "markdown", "--warehouse", warehouse).stdout
    dropped, kept = text.split("\n## ")[1:3]
    assert dropped.startswith("top-n on shop, drop=returns\n")
    assert kept.startswith("top-n on shop, as read by default\n")
    assert re.search(r"The test runs from 2021-05-\d\d to 2021-07-\d\d\. Only items that are new to a user count", kept)
    assert "Production is my lists.csv" in kept
    assert ("look like returns" in kept, "look like returns" in dropped) == (True, False)


def test_a_gain_that_the_correction_takes_away_says_so(warehouse):
    noise = np.random.default_rng(1).normal(0, 0.1, 200)
    scores = SERVED + noise - noise.mean() + 2.2 * noise.std() / 200**0.5
    with storing(warehouse) as store:
        for number in range(8):
            store.entry(f"swept-{number}", {"method": [scores], "production": SERVED}, deterministic=True)
    text = command("workbench", "report", "--format", "markdown", "--warehouse", warehouse).stdout
    assert re.search(r"Cannot tell .* interval \+0\.\d+ to .*may be chance", text)
    assert "not clear, for the number of tries" in text
