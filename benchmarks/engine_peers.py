"""Other implementations of the engine's jobs. Each function prepares its inputs and returns the work to be timed."""

import numpy as np


def numpy_beam(lattice, counts, width=10_000):
    """The thesis's beam in vectorised NumPy, over the same composed tables."""
    unary, next_state, weights = lattice.unary, lattice.next_state, np.array(lattice.weights)
    n_labels = unary.shape[1]

    def work():
        scores, states, history = np.zeros(1), np.zeros(1, int), []
        for row in unary:
            grown = (weights + row)[states]
            grown += scores[:, None]
            grown = grown.ravel()
            kept = np.argpartition(grown, -width)[-width:] if len(grown) > width else np.arange(len(grown))
            parents, labels = np.divmod(kept, n_labels)
            scores, states = grown[kept], next_state[states[parents], labels]
            history.append((parents, labels))
        occurrences, rows = np.zeros((len(scores), n_labels), int), np.arange(len(scores))
        everyone = rows
        for parents, labels in reversed(history):
            occurrences[everyone, labels[rows]] += 1
            rows = parents[rows]
        return (scores + counts[np.arange(n_labels), np.minimum(occurrences, counts.shape[1] - 1)].sum(axis=1)).max()

    return work


def hmmlearn_viterbi(start, transitions, stories):
    from hmmlearn import _hmmc

    return lambda: [_hmmc.viterbi(start, transitions, story)[1] for story in stories]


def hmmlearn_marginals(start, transitions, stories):
    from hmmlearn import _hmmc

    def marginals(story):
        emissions = np.exp(story)
        _, forward, scales = _hmmc.forward_scaling(start, transitions, emissions)
        forward *= _hmmc.backward_scaling(start, transitions, emissions, scales)
        return forward / forward.sum(axis=1, keepdims=True)

    return lambda: [marginals(story) for story in stories]


def _by_length(stories, run):
    """Batch the stories of each length together, for peers that want rectangles."""
    import torch

    groups = {}
    for number, story in enumerate(stories):
        groups.setdefault(len(story), []).append(number)
    batches = [(numbers, torch.tensor(np.array([stories[each] for each in numbers]))) for numbers in groups.values()]

    def work():
        found = {number: row for numbers, batch in batches for number, row in zip(numbers, run(batch), strict=True)}
        return [np.asarray(found[number]) for number in range(len(stories))]

    return work


def _dense_hmm(start, transitions):
    import torch
    from pomegranate.distributions import Normal
    from pomegranate.hmm import DenseHMM

    tables = {"edges": transitions, "starts": start, "ends": np.ones(len(start))}
    return DenseHMM([Normal() for _ in start], **{name: torch.tensor(each) for name, each in tables.items()}).double()


def pomegranate_viterbi(start, transitions, stories):
    model = _dense_hmm(start, transitions)
    return _by_length(stories, lambda batch: model.viterbi(emissions=batch))


def pomegranate_marginals(start, transitions, stories):
    model = _dense_hmm(start, transitions)

    def marginals(batch):
        return (model.forward(emissions=batch) + model.backward(emissions=batch)).softmax(dim=2)

    return _by_length(stories, marginals)


def _crf(start, transitions):
    import torch
    from torchcrf import CRF

    crf = CRF(len(start), batch_first=True).double().requires_grad_(False)
    crf.start_transitions.copy_(torch.tensor(start).log())
    crf.transitions.copy_(torch.tensor(transitions).log())
    crf.end_transitions.zero_()
    return crf


def torchcrf_viterbi(start, transitions, stories):
    return _by_length(stories, _crf(start, transitions).decode)


def torchcrf_marginals(start, transitions, stories):
    import torch

    crf = _crf(start, transitions)

    def marginals(batch):
        scores = batch.transpose(0, 1).requires_grad_()
        total = crf._compute_normalizer(scores, torch.ones(scores.shape[:2], dtype=torch.bool)).sum()
        return torch.autograd.grad(total, scores)[0].transpose(0, 1)

    return _by_length(stories, marginals)


def openfst_best(lattice):
    """The composed automaton is built beforehand; each story's own acceptor too."""
    import pynini

    def acceptor(states, arcs, finals):
        fst = pynini.Fst()
        fst.add_states(states)
        fst.set_start(0)
        for source, target, label, score in arcs:
            fst.add_arc(source, pynini.Arc(label + 1, label + 1, -score, target))
        for state in finals:
            fst.set_final(state)
        return fst.arcsort("ilabel")

    arcs = ((*cell[:1], lattice.next_state[cell], cell[1], score) for cell, score in np.ndenumerate(lattice.weights))
    model = acceptor(lattice.n_states, arcs, range(lattice.n_states))
    arcs = ((t, t + 1, label, score) for (t, label), score in np.ndenumerate(lattice.unary))
    story = acceptor(lattice.length + 1, arcs, [lattice.length])

    def work():
        best = pynini.shortestpath(pynini.compose(story, model))
        return -float(pynini.shortestdistance(best, reverse=True)[best.start()])

    return work


def toulbar2_best(case, seconds):
    """A cost function network with a variable for each label, rule state and running count. None if not proved."""
    import pytoulbar2

    unary, markov, counts = case["unary"], case["markov"], case["counts"]
    (length, n_labels), n_rules, top = unary.shape, len(case["rule_next"]), 10_000
    network = pytoulbar2.CFN(top, resolution=6, verbose=-1)

    def variable(name, size):
        network.AddVariable(name, list(range(size)))
        return name

    def follow(name, states, next_state, weights, final):
        before = variable(f"{name}_0", 1)
        for t in range(length):
            size = 1 if t == 0 else states
            costs = np.full((size, n_labels, states), float(top))
            costs[np.arange(size)[:, None], np.arange(n_labels), next_state[:size]] = -weights[:size]
            network.AddFunction(
                [before, labels[t], before := variable(f"{name}_{t + 1}", states)], costs.ravel().tolist()
            )
        network.AddFunction([before], (-final).tolist())

    labels = [variable(f"label_{t}", n_labels) for t in range(length)]
    for t, label in enumerate(labels):
        network.AddFunction([label], (-unary[t] - (markov[-1] if t == 0 else 0)).tolist())
        if t:
            network.AddFunction([labels[t - 1], label], (-markov[:-1]).ravel().tolist())
    follow("rule", n_rules, case["rule_next"], case["rule_weight"], np.zeros(n_rules))
    for label, row in enumerate(counts):
        cap = int(np.flatnonzero(row != row[-1]).max(initial=-1)) + 1
        next_state = np.minimum(np.arange(cap + 1)[:, None] + (np.arange(n_labels) == label), cap)
        follow(f"count{label}", cap + 1, next_state, np.zeros(next_state.shape), row[: cap + 1])

    def work():
        solved = network.Solve(timeLimit=max(int(np.ceil(seconds)), 1))
        return -solved[1] if solved and not network.Option.limited else None

    return work
