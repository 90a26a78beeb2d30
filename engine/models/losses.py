"""Losses of N states, each of which should score its answer above other items."""

import warnings
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding, embedding_bag, log_softmax, pad, softplus

_LEAST_ROWS = 128


def softmax_loss(states: Tensor, items: Tensor, answer: Tensor) -> Tensor:
    """cross_entropy(states @ items.T, answer), without ever holding all [N, I] scores."""
    return _SoftmaxLoss.apply(states, items, answer, None)


def shared_softmax_loss(states: Tensor, items: Tensor, answer: Tensor, negatives: Tensor) -> Tensor:
    """The softmax over the answer and [K] distinct `negatives`, which all states share. The answer counts once."""
    column = answer.new_zeros(len(items))
    column[negatives] = torch.arange(1, len(negatives) + 1, device=items.device)
    own = (states * embedding(answer, items)).sum(dim=1, keepdim=True)
    return _SoftmaxLoss.apply(states, pad(embedding(negatives, items), (0, 0, 1, 0)), column[answer], own)


class _SoftmaxLoss(torch.autograd.Function):
    """Takes a few rows at a time, and finds their gradients while their scores are still in the cache.

    With `own`, [N, 1], that is the answer's score, and the first item is only a place for an answer that has no other.
    """

    @staticmethod
    def forward(ctx: Any, states: Tensor, items: Tensor, answer: Tensor, own: Tensor | None) -> Tensor:
        size = max(_LEAST_ROWS, (2**18 if states.is_cpu else 2**26) // len(items))
        d_states, d_items, chances = [], torch.zeros_like(items), []
        for start in range(0, len(states), size):
            rows = slice(start, start + size)
            h, wanted = states[rows], answer[rows, None]
            scores = h @ items.T
            if own is not None:
                scores[:, 0] = -torch.inf
                scores.scatter_(1, wanted, own[rows])
            p = scores.softmax(dim=1)
            chances.append(p.gather(1, wanted))
            p.scatter_(1, wanted, chances[-1] - 1 if own is None else torch.zeros_like(chances[-1]))  # ∂loss/∂scores
            d_states.append(p @ items)
            d_items.addmm_(p.T, h)
        chance = torch.cat(chances)
        ctx.save_for_backward(torch.cat(d_states), d_items, None if own is None else chance - 1)
        return -chance.clamp_min(torch.finfo(states.dtype).tiny).log().mean()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None, Tensor | None]:
        d_states, d_items, d_own = ctx.saved_tensors
        scale = gradients[0] / len(d_states)
        return d_states * scale, d_items * scale, None, None if d_own is None else d_own * scale


def sampled_softmax_loss(states: Tensor, items: Tensor, answer: Tensor, negatives: Tensor) -> Tensor:
    """The softmax over the answer and each state's own `negatives`, [N, K]. One that is the answer is skipped."""
    if states.is_cpu:
        others = _DrawnScores.apply(states, items, negatives)
    elif len(items) <= negatives.shape[1] * items.shape[1]:  # scoring every item takes less memory than K vectors do
        others = (states @ items.T).gather(1, negatives)
    else:
        others = (embedding(negatives, items) @ states[:, :, None]).squeeze(2)
    own = (states * embedding(answer, items)).sum(dim=1, keepdim=True)
    scores = torch.cat([own, others.masked_fill(negatives == answer[:, None], -torch.inf)], dim=1)
    return -log_softmax(scores, dim=1)[:, 0].mean()


class _DrawnScores(torch.autograd.Function):
    """(states @ items.T).gather(1, drawn), as sparse products: neither [N, I] scores nor [N, K, d] vectors are made."""

    @staticmethod
    def forward(ctx: Any, states: Tensor, items: Tensor, drawn: Tensor) -> Tensor:
        ctx.save_for_backward(states, items, drawn)
        starts = torch.arange(0, drawn.numel() + 1, drawn.shape[1], device=drawn.device)
        zeros, shape = states.new_zeros(drawn.numel()), (len(states), len(items))
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # that CSR tensors are in beta
            # A row's columns are unsorted and may repeat. The CPU's product takes each as it comes.
            wanted = torch.sparse_csr_tensor(starts, drawn.flatten(), zeros, shape, check_invariants=False)
        return torch.sparse.sampled_addmm(wanted, states, items.T).values().view(drawn.shape)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        states, items, drawn = (saved.detach() for saved in ctx.saved_tensors)
        slopes, flat = gradients[0].contiguous(), drawn.flatten()
        by_item, counts = flat.int().argsort(stable=True), flat.bincount(minlength=len(items))
        rows, starts = by_item // drawn.shape[1], counts.cumsum(0) - counts
        d_states = embedding_bag(drawn, items, mode="sum", per_sample_weights=slopes)
        d_items = embedding_bag(rows, states, starts, mode="sum", per_sample_weights=slopes.flatten()[by_item])
        return d_states, d_items, None


def bce_loss(states: Tensor, items: Tensor, answer: Tensor, negative: Tensor) -> Tensor:
    """−log σ(r_answer) − log(1 − σ(r_negative))"""
    own, other = ((states * embedding(item, items)).sum(dim=1) for item in (answer, negative))
    return (softplus(-own) + softplus(other)).mean()


@torch.no_grad()
def bpr_gradients(w: Tensor, h: Tensor, u: Tensor, i: Tensor, j: Tensor) -> Tensor:
    """Gives the mean of −ln σ(x̂_uij), where x̂_uij = ⟨w_u, h_i − h_j⟩, and sets its gradients on `w` and `h`."""
    w_u, difference = w.index_select(0, u), h.index_select(0, i).sub_(h.index_select(0, j))
    x = (w_u * difference).sum(dim=1, keepdim=True)
    slope = (-x).sigmoid_().div_(-len(x))  # ∂loss/∂x̂_uij
    w.grad, h.grad = torch.zeros_like(w), torch.zeros_like(h)
    _add_rows(w.grad, u, difference.mul_(slope))
    _add_rows(h.grad, i, w_u.mul_(slope))
    _add_rows(h.grad, j, w_u.neg_())
    return softplus(-x).mean()


def _add_rows(table: Tensor, rows: Tensor, values: Tensor) -> None:
    if table.is_cpu:
        table.scatter_add_(0, rows[:, None].expand_as(values), values)
    else:  # there scatter_add_ sums in no fixed order, and a seed would not repeat
        table.index_put_((rows,), values, accumulate=True)
