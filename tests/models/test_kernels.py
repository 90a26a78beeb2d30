"""Each fast kernel equals the plain formula, in value and in gradient."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, scaled_dot_product_attention

from engine.models.attention import attention, dropout
from engine.models.graph import Graph
from engine.models.least_squares import Regressions
from engine.models.losses import bce_loss, bpr_gradients, sampled_softmax_loss, shared_softmax_loss, softmax_loss
from engine.models.recommender import Recommender, Shape
from engine.models.sequences import Sequential, Windows
from tests.support.histories import history_of

MODEL = Recommender(None, Shape(1, 1))


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def assert_alike(fast, plain, *shapes):
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    ours, theirs = fast(*inputs), plain(*inputs)
    upstream = torch.randn_like(theirs)
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-5)
    gradients = (torch.autograd.grad(output, inputs, upstream) for output in (ours, theirs))
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-5)


def interactions(users, items):
    """Rows of very different lengths. The first user and the first item have nothing."""
    rng = np.random.default_rng(0)
    dense = (rng.random((users, items)) < rng.random((users, 1))).astype(np.float32)
    dense[0] = dense[:, 0] = 0
    return dense


def test_the_softmax_in_chunks():
    answer = torch.randint(3000, (300,))
    assert_alike(
        lambda h, m: softmax_loss(h, m, answer), lambda h, m: cross_entropy(h @ m.T, answer), (300, 4), (3000, 4)
    )


def plain_sampled_softmax(answer, negatives):
    assert 0 < (negatives == answer[:, None]).any(dim=1).sum() < len(answer)

    def plain(h, m):
        rows = zip(h @ m.T, answer, negatives.expand(len(answer), -1), strict=True)
        return torch.stack([(s[a].exp() + s[n[n != a]].exp().sum()).log() - s[a] for s, a, n in rows]).mean()

    return plain


@pytest.mark.parametrize("items", [9, 30])
@pytest.mark.parametrize("on_cpu", [True, False])
def test_the_sampled_softmax_skips_a_negative_that_is_the_answer(items, on_cpu, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "is_cpu", on_cpu)
    answer, negatives = torch.randint(items, (20,)), torch.randint(items, (20, 6))
    assert any(len(row.unique()) < 6 for row in negatives)
    plain = plain_sampled_softmax(answer, negatives)
    assert_alike(lambda h, m: sampled_softmax_loss(h, m, answer, negatives), plain, (20, 4), (items, 4))


def test_the_softmax_over_shared_negatives_in_chunks():
    answer, negatives = torch.randint(3000, (300,)), torch.randperm(3000)[:2000]
    plain = plain_sampled_softmax(answer, negatives)
    assert_alike(lambda h, m: shared_softmax_loss(h, m, answer, negatives), plain, (300, 4), (3000, 4))


def test_the_loss_with_one_negative():
    pairs, labels = torch.randint(9, (20, 2)), torch.tensor([1.0, 0.0]).expand(20, 2)
    assert_alike(
        lambda h, m: bce_loss(h, m, *pairs.T),
        lambda h, m: 2 * binary_cross_entropy_with_logits((h @ m.T).gather(1, pairs), labels),
        (20, 4),
        (9, 4),
    )


def test_bprs_gradient_by_hand():
    w, h = (torch.randn(rows, 4, requires_grad=True) for rows in (5, 9))
    u, (i, j) = torch.randint(5, (40,)), torch.randint(9, (2, 40))
    plain = -((w[u] * h[i]).sum(dim=1) - (w[u] * h[j]).sum(dim=1)).sigmoid().log().mean()
    torch.testing.assert_close(bpr_gradients(w, h, u, i, j), plain)
    torch.testing.assert_close((w.grad, h.grad), torch.autograd.grad(plain, (w, h)))


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_dropout_drops_its_rate_independently_and_keeps_the_mean(rate):
    x = torch.ones(40_001, requires_grad=True)
    y = dropout(x, rate)[1:].view(-1, 4)  # the four of a row share most of one draw
    assert y.unique().tolist() == pytest.approx([0, 1 / (1 - rate)])
    assert (y == 0).float().mean(dim=0).tolist() == pytest.approx([rate] * 4, abs=0.02)
    assert (torch.corrcoef(y.T) - torch.eye(4)).abs().max() < 0.04
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0][1:], y.flatten())


@pytest.mark.parametrize("by_csr", [False, True])
def test_propagation(by_csr):
    r = interactions(12, 9)
    a = torch.tensor(np.block([[np.zeros((12, 12)), r], [r.T, np.zeros((9, 9))]])).float()
    root = a.sum(dim=1).clamp_min(1).sqrt()
    a = a / root / root[:, None]
    graph = Graph(MODEL, csr_array(r))
    if by_csr:
        graph.propagate = graph.by_csr()
    assert_alike(lambda e: graph.layer_mean(e, 3), lambda e: (e + a @ e + a @ a @ e + a @ a @ a @ e) / 4, (21, 5))


@pytest.mark.parametrize("causal", [True, False])
@pytest.mark.parametrize("grouped", [True, False])
def test_attention_in_padded_groups(causal, grouped):
    history = history_of([np.zeros(length, int) for length in (150, 140, 30, 7, 7, 2, 1)], 1)
    model = Sequential(None, Shape(7, 1))
    model.groups_by_length = grouped
    [batch] = model.batches(history, Windows.of(history, 200), 7)
    assert (len(batch.groups) > 1) == grouped
    assert batch.event.tolist() == list(range(len(history.item)))

    def plain(*qkv):
        by_head = [part[batch.asked].unflatten(1, (2, 3)).transpose(0, 1) for part in qkv]
        windows = ([part[:, a:b] for part in by_head] for a, b in pairwise(history.start))
        outputs = [scaled_dot_product_attention(*window, is_causal=causal) for window in windows]
        return torch.cat(outputs, dim=1).transpose(0, 1).flatten(1)

    shapes = [(len(batch.item), 6)] * 3
    assert_alike(lambda *qkv: attention(batch, *qkv, heads=2, rate=0, causal=causal)[batch.asked], plain, *shapes)


def test_least_squares_in_blocks_leave_no_gradient():
    extra = interactions(150, 300) * np.random.default_rng(1).uniform(1, 5, (150, 300)).astype(np.float32)
    regressions, y = Regressions(MODEL, csr_array(extra), 32), torch.randn(300, 32)
    assert len(regressions.blocks) > 1
    x, c, p = regressions.solve(y, 0.5).requires_grad_(), torch.tensor(1 + extra), torch.tensor(extra > 0).float()
    plain = torch.linalg.solve((y.T * c[:, None]) @ y + 0.5 * torch.eye(32), (c * p) @ y)
    torch.testing.assert_close(x, plain, rtol=1e-3, atol=1e-5)
    ((c * (p - x @ y.T) ** 2).sum() + 0.5 * x.square().sum()).backward()
    assert x.grad.abs().max() < 1e-2
