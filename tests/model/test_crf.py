import copy
import itertools
import pickle

import numpy as np
import pytest
import torch

import pgm_narr as pn

TAGS = ["O", "B-X", "I-X"]


def drawn(labels, factors=(), seed=0, shape=(5, 4)):
    generator = torch.Generator().manual_seed(seed)
    crf = pn.CRF(labels, factors).double()
    for parameter in crf.parameters():
        parameter.data = torch.randn(parameter.shape, generator=generator, dtype=torch.float64)
    return crf, torch.randn(*shape, len(labels), generator=generator, dtype=torch.float64, requires_grad=True)


def enumerated(crf, scores):
    """Every allowed path of one story, and their scores as a differentiable tensor."""
    rules, totals = pn.FactorGraph(crf.labels, crf.factors, len(scores)), {}
    for path in itertools.product(range(len(crf.labels)), repeat=len(scores)):
        if (fixed := rules.score([crf.labels[each] for each in path])) > -np.inf:
            total = scores[range(len(path)), path].sum() + crf.transitions[path[:-1], path[1:]].sum() + fixed
            totals[path] = total + crf.start[path[0]] + crf.end[path[-1]] if path else total
    return np.array(list(totals), int).reshape(len(totals), -1), torch.stack(list(totals.values()))


@pytest.mark.parametrize("holes", [False, True])
def test_every_query_agrees_with_enumeration(holes):
    soft = [pn.at_least("B-X", 1, penalty=0.7, weight=2), pn.at_most("O", 2, at_leaves=True)]
    crf, scores = drawn(TAGS, [pn.bio(TAGS), *soft])
    mask = torch.tensor([[1, 1, 1, 1], [1, 0, 0, 0], [0, 0, 1, 1], [1, 0, 1, 1], [0, 0, 0, 0]]).bool()
    y = torch.tensor([[1, 2, 0, 1], [0, 7, 7, 7], [-100, 2, 1, 1], [0, 2, 1, 2], [0, 0, 0, 0]])
    if holes:
        y[0, 0] = y[1, 0] = y[3, 2] = -1
    best, marginals, top = crf.decode(scores, mask), crf.marginals(scores, mask), crf.top_k(scores, 3, mask)
    losses = []
    for story, kept in enumerate(mask):
        paths, totals = enumerated(crf, scores[story, kept])
        known = y[story, kept].numpy()
        losses.append(totals.logsumexp(0) - totals[((paths == known) | (known == -1)).all(axis=1)].logsumexp(0))
        assert best[story] == [TAGS[each] for each in paths[totals.argmax()]]
        assert [each.score for each in top[story]] == pytest.approx(sorted(totals.tolist(), reverse=True)[:3])
        expected = np.tensordot(totals.softmax(0).detach().numpy(), np.eye(3)[paths], 1)
        assert marginals[story, kept].numpy() == pytest.approx(expected)
    assert not marginals[~mask].any()
    assert crf.encode(best)[0][0].tolist() == crf.decode(scores, mask, names=False)[0].tolist()
    ours, theirs, inputs = crf.loss(scores, y, mask), torch.stack(losses).mean(), [scores, *crf.parameters()]
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(torch.autograd.grad(ours, inputs), torch.autograd.grad(theirs, inputs))


def test_it_agrees_with_pytorch_crf():
    theirs = pytest.importorskip("torchcrf").CRF(7, batch_first=True).double()
    crf, scores = drawn(range(7), shape=(4, 30))
    theirs.load_state_dict({"start_transitions": crf.start, "transitions": crf.transitions, "end_transitions": crf.end})
    mask, y = torch.arange(30) < torch.tensor([[30], [1], [12], [29]]), scores.argmin(dim=2)
    torch.testing.assert_close(crf(scores, y, mask), -theirs(scores, y, mask, reduction="mean"))
    assert crf.decode(scores, mask) == theirs.decode(scores, mask)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_results_come_in_the_inputs_dtype(dtype):
    crf, scores = pn.CRF(TAGS).to(dtype), torch.zeros(2, 3, 3, dtype=dtype, requires_grad=True)
    loss = crf.loss(scores, torch.zeros(2, 3, dtype=torch.long))
    loss.backward()
    assert loss.dtype == crf.marginals(scores).dtype == scores.grad.dtype == crf.transitions.grad.dtype == dtype
    assert loss.item() == pytest.approx(3 * np.log(3), rel=0.01)


def test_a_constraint_holds_against_any_score_and_gradients_stay_finite():
    crf, scores = pn.CRF(TAGS, [pn.bio(TAGS)]), torch.zeros(1, 3, 3, dtype=torch.float64)
    scores[0, 0, 2], scores[0, 1, 0], scores[0, 2, 2], scores[0, 2, 0] = 1e9, 2e9, 1e9, -np.inf
    assert crf.decode(scores)[0][1:] == ["O", "B-X"] and crf.marginals(scores)[..., 2].sum() == 0
    loss = crf.loss(scores.requires_grad_(), [[-1, 0, 1]])
    assert loss.item() == pytest.approx(0, abs=1e-5)
    assert all(each.isfinite().all() for each in torch.autograd.grad(loss, [scores, *crf.parameters()]))


def test_it_learns_transitions_and_can_be_copied():
    crf, scores = pn.CRF("ab"), torch.zeros(2, 4, 2)
    y, mask = crf.encode([["a", "b", None, "b"], ["a", "b"]])
    optimiser = torch.optim.SGD(crf.parameters(), 1.0)
    for _ in range(30):
        optimiser.zero_grad()
        crf.loss(scores, y, mask).backward()
        optimiser.step()
    for twin in crf, copy.deepcopy(crf), pickle.loads(pickle.dumps(crf)):
        assert twin.decode(scores, mask) == [list("abab"), list("ab")]
    assert pn.ProductOfExperts("ab", [pn.Scores(), crf.factor()]).predict([scores[0]]) == [list("abab")]
    assert crf.decode(scores[:0]) == [] and crf.loss(scores[:0], y[:0]) == 0


@pytest.mark.parametrize(
    ("use", "error", "message"),
    [
        (lambda crf, s: crf.loss(s, [[0, 0], [0, 2]]), pn.Infeasible, "story 1.*'bio' forbids 'I-X' at.*position 1"),
        (lambda crf, s: crf.loss(s, [[2, -1], [0, 0]]), pn.Infeasible, "story 0.*'bio'"),
        (lambda crf, s: crf.loss(s, [[0, 0], [0, -100]]), pn.InputError, "story 1, position 1: y is -100"),
        (lambda crf, s: crf.loss(s, [[0, 0]]), pn.InputError, "y has shape"),
        (lambda crf, s: crf.decode(s, [[1, 2], [1, 1]]), pn.InputError, "mask must hold"),
        (lambda crf, s: crf.decode(s[0]), pn.InputError, "batch × positions × 3"),
        (lambda crf, s: crf.decode(s / 0, [[0, 0], [0, 1]]), pn.InputError, r"story 1: scores: NaN at index \[1, 0\]"),
        (lambda crf, s: crf.marginals(s - np.inf), pn.Infeasible, "story 0"),
        (lambda crf, s: pn.CRF(TAGS, [pn.Counts(np.zeros((3, 2)), name="few")]), pn.Unsupported, "Counts.*'few'"),
        (lambda crf, s: pn.CRF(TAGS, [pn.Table([0, 2], np.eye(3), name="far")]), pn.Unsupported, "Table.*'far'"),
        (lambda crf, s: pn.CRF(TAGS, [pn.at_most("B-x", 1)]), pn.InputError, "nearest: B-X"),
        (lambda crf, s: pn.bio(["O", "B-PER", "I-PRE"]), pn.InputError, "'I-PRE' could never.*nearest: B-PER"),
        (lambda crf, s: pn.bio(["yes", "no"]), pn.InputError, "no label begins"),
    ],
)
def test_bad_input_is_named(use, error, message):
    with pytest.raises(error, match=message):
        use(pn.CRF(TAGS, [pn.bio(TAGS)]), torch.zeros(2, 2, 3))


@pytest.mark.parametrize(
    ("letters", "well_formed"),
    [
        ({"O": "o", "B-X": "b", "I-X": "i", "B-Y": "B", "I-Y": "I"}, "(o|bi*|BI*)*"),
        ({"O": "o", "B": "b", "I": "i", "E": "e", "S": "s"}, "(o|s|bi*e)*"),
        ({"O": "o", "B-X": "b", "L-X": "e", "B-Y": "B", "L-Y": "E", "U-Y": "S"}, "(o|S|be|BE)*"),
    ],
)
def test_bio_allows_just_the_well_formed_spans(letters, well_formed):
    import re

    def meant(labels):
        return 0.0 if re.fullmatch(well_formed, "".join(map(letters.get, labels))) else -np.inf

    pn.testing.check_factor(pn.bio(letters), list(letters), meant)
