"""The CRF layer and EM beside their peers: one thread, processor time, after checking that the answers agree.

Usage: python benchmarks/learning.py [crf] [em] [gains]

`gains` asks whether unlabelled stories help. It reads disrpt/eng.erst.gum_dev.conllu in $PGM_NARR_DATA.
"""

from timing import timed

# isort: split

import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
import torch

import pgm_narr as pn

STATES, FEATURES, STORIES, ROUNDS = 34, 10, 1000, 5


def race(job, works, repeats, rounds=None):
    """The least time of each, taken in turns, and divided by its number of `rounds`."""
    times = dict.fromkeys(works, np.inf)
    for _ in range(repeats):
        for name, work in works.items():
            times[name] = min(times[name], timed(work)[1] / (rounds[name] if rounds else 1))
    ours = times.pop("ours")
    rivals = (f"{name} {taken * 1e3:.3g} ms ({taken / ours:.1f}×)" for name, taken in times.items())
    print(f"{job}: ours {ours * 1e3:.3g} ms", *rivals, sep="; ", flush=True)


def crf_shape(batch, length, n_labels):
    from torchcrf import CRF

    torch.manual_seed(0)
    theirs, ours = CRF(n_labels, batch_first=True), pn.CRF(range(n_labels))
    tables = {"start": theirs.start_transitions, "transitions": theirs.transitions, "end": theirs.end_transitions}
    ours.load_state_dict(tables)
    scores, y = torch.randn(batch, length, n_labels, requires_grad=True), torch.randint(n_labels, (batch, length))
    mask = torch.arange(length) < torch.linspace(length // 2, length, batch).round()[:, None]

    def step(loss, parameters):
        def work():
            value = loss()
            return value, torch.autograd.grad(value, [scores, *parameters])

        return work

    steps = {
        "ours": step(lambda: ours.loss(scores, y, mask), list(ours.parameters())),
        "pytorch-crf": step(lambda: -theirs(scores, y, mask, reduction="mean"), list(tables.values())),
    }
    decodes = {"ours": lambda: ours.decode(scores, mask), "pytorch-crf": lambda: theirs.decode(scores, mask)}
    torch.testing.assert_close(*(work() for work in steps.values()), rtol=1e-3, atol=1e-4)
    assert decodes["ours"]() == decodes["pytorch-crf"]()
    race(f"loss and backward, {batch} × {length} × {n_labels}", steps, repeats=15)
    race(f"decode, {batch} × {length} × {n_labels}", decodes, repeats=5)


def crf():
    for shape in (32, 30, 9), (32, 50, 34), (8, 200, 17), (1, 10, 5), (64, 128, 100):
        crf_shape(*shape)


def em_case(kind, lengths):
    from hmmlearn.hmm import GaussianHMM
    from pomegranate.distributions import Normal
    from pomegranate.hmm import DenseHMM

    random = np.random.default_rng(0)
    centres = random.normal(size=(STATES, FEATURES))
    X = [centres[np.sort(random.integers(STATES, size=n))] + random.normal(size=(n, FEATURES)) for n in lengths]
    chain, means = random.dirichlet(np.ones(STATES), STATES + 1), centres + random.normal(0, 0.5, centres.shape)
    spread = np.ones(FEATURES) if kind == "diag" else np.eye(FEATURES)
    rows = np.concatenate(X)
    by_length = [torch.tensor(np.array([x for x in X if len(x) == n]), dtype=torch.float32) for n in set(lengths)]

    def normals(dtype):
        return [Normal(torch.tensor(mean, dtype=dtype), torch.tensor(spread, dtype=dtype), kind) for mean in means]

    def ours(rounds=ROUNDS):
        experts = [pn.Distributions(normals(torch.float64), pooling=0), pn.MarkovChain(pseudocount=0, prior=chain)]
        model = pn.ProductOfExperts(range(STATES), experts, em_rounds=rounds, em_tolerance=0).fit(X)
        assert len(model.em_history_) == rounds + 1
        return np.array([each.means.numpy() for each in model.experts_[0].distribution_])

    def hmmlearn():
        options = {"covars_prior": 0, "tol": -np.inf, "init_params": "", "implementation": "scaling"}
        model = GaussianHMM(STATES, kind, n_iter=ROUNDS, **options)
        model.startprob_, model.transmat_, model.means_, model.covars_ = chain[0], chain[1:], means, [spread] * STATES
        return model.fit(rows, lengths).means_

    def pomegranate():
        """One round, as its `fit` does it. Later ones would differ, since it learns end probabilities too."""
        tables = {"edges": chain[1:], "starts": chain[0], "ends": np.ones(STATES)}
        model = DenseHMM(normals(torch.float32), **{name: torch.tensor(each).float() for name, each in tables.items()})
        for batch in by_length:
            model.summarize(batch)
        model.from_summaries()
        return np.array([each.means.numpy() for each in model.distributions])

    np.testing.assert_allclose(ours(), hmmlearn(), atol=1e-6)
    np.testing.assert_allclose(ours(1), pomegranate(), atol=1e-2)
    job = f"a round of EM, {kind}, {len(X):,} stories of {min(lengths)} to {max(lengths)}"
    works = {"ours": ours, "hmmlearn": hmmlearn, "pomegranate": pomegranate}
    race(job, works, repeats=2, rounds={"ours": ROUNDS, "hmmlearn": ROUNDS, "pomegranate": 1})


def em():
    em_case("diag", [12] * STORIES)
    em_case("diag", [10 + number % 41 for number in range(STORIES)])
    em_case("full", [12] * STORIES)


def gains_case(job, labels, experts, X, y, labelled):
    """Accuracy on the stories whose labels were hidden."""
    known = [each if number in labelled else None for number, each in enumerate(y)]
    hidden = [number for number in range(len(y)) if number not in labelled]
    ways = {"known labels alone": {"em_rounds": 0}, "EM, unchecked": {"em_check": False}, "the default": {}}
    for way, options in ways.items():
        model, seconds = timed(partial(pn.ProductOfExperts(labels, experts, **options).fit, X, known))
        score = pn.evaluation.accuracy([y[each] for each in hidden], model.predict([X[each] for each in hidden]))
        print(f"{job}, {way}: {score} in {seconds:.1f} s", flush=True)


def gains():
    import conllu
    from pomegranate.distributions import Categorical, Normal

    labels, random = pn.propp.FUNCTIONS, np.random.default_rng(1)
    y = list(pn.FactorGraph(labels, [pn.propp.rules(pseudocount=0.001)], 6).sample(200, seed=1))
    centres = dict(zip(labels, random.normal(size=(STATES, FEATURES)), strict=True))
    X = [random.normal([centres[label] for label in story], 0.8) for story in y]
    experts = [pn.Distributions(Normal(covariance_type="diag")), pn.MarkovChain(), pn.propp.rules()]
    gains_case("drawn tales", labels, experts, X, y, range(10))

    text = Path(os.environ["PGM_NARR_DATA"], "disrpt", "eng.erst.gum_dev.conllu").read_text(encoding="utf-8")
    sentences = [each.filter(id=lambda number: isinstance(number, int)) for each in conllu.parse(text)]
    sentences = [each for each in sentences if all(word["form"].strip("_") for word in each)]  # some text is masked
    words = {}
    X = [[words.setdefault(word["form"].lower(), len(words)) for word in each] for each in sentences]
    y = [[word["upos"] for word in each] for each in sentences]
    experts, tags = [pn.Distributions(Categorical()), pn.MarkovChain()], sorted({tag for each in y for tag in each})
    gains_case(f"parts of speech in {len(y):,} sentences", tags, experts, X, y, range(0, len(y), 10))


if __name__ == "__main__":
    for job in sys.argv[1:] or ["crf", "em"]:
        {"crf": crf, "em": em, "gains": gains}[job]()
