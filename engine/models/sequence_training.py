"""Trains a sequential model on windows of the training histories."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from engine.adapter.context import Context
from engine.errors import WorkbenchError
from engine.models.losses import bce_loss, sampled_softmax_loss, shared_softmax_loss, softmax_loss
from engine.models.recommender import History
from engine.models.sequences import Sequential, Windows
from engine.models.settings import NextItemLossSettings, SequenceSettings
from engine.training.epochs import fit_epochs
from engine.training.loop import AdamW
from engine.training.samplers import draw_negatives, interacted

_RISING = 0.1  # the share of a triangle schedule in which the rate rises


def fit_windows(
    context: Context,
    model: Sequential,
    windows: Windows,
    losses: Callable[[Windows, np.random.Generator], Iterator[Tensor]],
) -> int:
    """`losses` takes an epoch's shuffled windows, and yields the loss of each batch. Gives the best epoch."""
    config: SequenceSettings = model.config
    if not len(windows):
        raise WorkbenchError("No user has two training events, so there is no order to learn from.")
    optimiser = AdamW(model.parameters(), config.lr, weight_decay=0.0)
    steps = -(-len(windows) // config.batch_size)

    def epoch(number: int, rng: np.random.Generator) -> Tensor:
        seen = []
        for step, loss in enumerate(losses(windows.take(rng.permutation(len(windows))), rng)):
            if config.schedule == "triangle":
                done = (number - 1 + (step + 0.5) / steps) / config.epochs
                optimiser.lr = config.lr * min(done / _RISING, (1 - done) / (1 - _RISING))
            optimiser.minimise(loss)
            seen.append(loss.detach())
        return torch.stack(seen).mean()

    return fit_epochs(
        context,
        model,
        epoch,
        epochs=config.epochs,
        patience=config.patience,
        optimiser=optimiser,
        every=config.validate_every,
    )


def fit_next_item(context: Context, model: Sequential) -> int:
    """Teaches the state at each event to score the user's next item. Gives the best epoch."""
    config: NextItemLossSettings = model.config
    train = History.of(context.train, context.shared)
    following = context.tensor(np.roll(train.item, -1))  # [E] no window holds a user's last event
    liked = interacted(train) if config.loss == "bce" else None

    def losses(windows: Windows, rng: np.random.Generator) -> Iterator[Tensor]:
        unliked = None if liked is None else context.tensor(draw_negatives(train.row, liked, rng))  # [E]
        for batch in model.batches(train, windows, config.batch_size):
            states, items, answer = model.states(batch), model.item_vectors(), following[batch.event]
            if unliked is not None:
                yield bce_loss(states, items, answer, unliked[batch.event])
            elif config.loss == "softmax" or (config.share_negatives and config.negatives >= len(items)):
                yield softmax_loss(states, items, answer)
            elif config.share_negatives:
                drawn = torch.randperm(len(items), device=model.device)[: config.negatives]
                yield shared_softmax_loss(states, items, answer, drawn)
            else:
                drawn = torch.randint(len(items), (len(answer), config.negatives), device=model.device)
                yield sampled_softmax_loss(states, items, answer, drawn)

    return fit_windows(context, model, Windows.of(train, config.length, config.windows, skip_last=1), losses)
