"""What the screens call papers, arms and metrics, in place of their keys."""

import re

from workbench.tui.statements import Row

# By the word as a key spells it.
_SPELLINGS = {
    word.lower(): word
    for word in "AUC CoT CTR CVR DPO DPP F1 GMV GRPO ILAD LLM MAP MMR MRR MSE NDCG RMSE SFT".split()  # noqa: SIM905
}
PLAIN_ARMS = {
    "production": "Your own model: the lists that were given as the baseline file.",
    "popularity": "Gives everyone the most popular items, and learns nothing else.",
    "buy_again": "Gives each user the items that they chose most often before.",
    "seen_before": "Gives each user the items that they had the most events with before.",
}


def label(key: str | None) -> str:
    """A metric's or an arm's key as words: NDCG@10 for ndcg_at_10, "no MMR" for no_mmr."""
    words = re.sub(r"_at_(\d+)", r" @\1", key or "").split("_")
    return " ".join(_SPELLINGS.get(word, word) for part in words for word in part.split(" ")).replace(" @", "@")


def paper_name(row: Row) -> str:
    """Of a row that has the paper's key, and its name if there is one."""
    return row["name"] or (label(row["paper"]) if row["paper"] in PLAIN_ARMS else row["paper"] or "unnamed")


def metric_name(row: Row) -> str:
    """It says so where lower is better."""
    return label(row["metric"]) + " (lower is better)" * (row["higher_is_better"] is False)


def arm_name(lift: Row) -> str:
    if is_description(lift["label"]):
        return lift["label"]
    return lift["name"] if lift["role"] == "method" and lift["name"] else label(lift["variant"])


def rival_name(lift: Row) -> str:
    """The arm that a lift is measured against."""
    return lift["baseline_label"] if is_description(lift["baseline_label"]) else label(lift["baseline"] or "baseline")


def is_description(arm_label: str | None) -> bool:
    """Whether an arm's label says what the arm is. Others say what tuning chose, as in "λ=0.5" or "epoch 12"."""
    return arm_label is not None and "=" not in arm_label and len(re.findall(r"[^\W\d_]{2,}", arm_label)) > 1
