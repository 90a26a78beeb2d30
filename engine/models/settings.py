"""Settings that the standard models share. This module does not import torch."""

from typing import Literal, Self

from pydantic import Field, model_validator

from engine.adapter import Settings

Loss = Literal["softmax", "sampled_softmax", "bce"]
LOSS = "softmax: over every item. sampled_softmax: over the answer and `negatives` others. bce: with one negative."


class SequenceSettings(Settings):
    """The defaults are those of Klenitskiy and Vasilev (2023) on ML-1M."""

    width: int = Field(64, ge=1, description="Dimensions of the item vectors and the hidden states.")
    length: int = Field(200, ge=2, le=4096, description="The most events that the model reads at once.")
    windows: int = Field(1, ge=0, description="Windows of each history to train on, from the latest back. 0: all.")
    dropout: float = Field(0.1, ge=0, lt=1, description="The share of activations that training drops.")
    lr: float = Field(1e-3, gt=0, description="Adam's learning rate; with a schedule, its peak.")
    schedule: Literal["constant", "triangle"] = Field(
        "constant", description="triangle: the rate rises over the first tenth of `epochs`, then falls to zero."
    )
    batch_size: int = Field(128, ge=1, description="Windows in one update.")
    epochs: int = Field(100, ge=1, description="The most passes over the training windows.")
    patience: int = Field(10, ge=1, description="Epochs without a better validation NDCG before training stops.")
    validate_every: int = Field(1, ge=1, description="Epochs from one validation to the next.")


class NextItemLossSettings(SequenceSettings):
    loss: Loss = Field("softmax", description=LOSS)
    negatives: int = Field(256, ge=1, description="Items drawn, uniformly, for sampled_softmax.")
    share_negatives: bool = Field(False, description="Whether one draw, without repeats, serves a whole batch.")


class AttentionSettings(SequenceSettings):
    blocks: int = Field(2, ge=1, description="Attention blocks.")
    heads: int = Field(1, ge=1, description="Attention heads in a block.")

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        return self
