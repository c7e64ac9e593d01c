"""Each link's answer, and the evidence that weighed most for it."""

from collections.abc import Iterator
from heapq import nlargest
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pgm_narr.bayesnet.rows import encode
from pgm_narr.core.parallel import batches
from pgm_narr.relations.documents import Document
from pgm_narr.relations.evidence import LinkEvidence, source_of
from pgm_narr.relations.features.link_cues import ANY_LINK, link_cues
from pgm_narr.relations.structures import GRANULARITY, RELATION
from pgm_narr.text.parsing.cues import Cues

if TYPE_CHECKING:
    from pgm_narr.relations.network import Given, Network

EMBEDDINGS = "embeddings of both clauses"
_SHOWN = 3
_LINKS_AT_ONCE = 200


class Verdict(NamedTuple):
    relation: str
    granularity: str | None
    probability: float
    runners_up: list[tuple[str, float]]
    evidence: list[tuple[str, float]]  # each with what it adds to the relation's log score, over the others' mean


def verdicts(network: "Network", documents: list[Document], granularity: "Given" = None) -> Iterator[Verdict]:
    """One for each link of the documents, end to end."""
    evidence = network.evidence(documents, granularity)
    shares = network.posterior(evidence)
    ranked = np.argsort(-shares, axis=1, kind="stable")
    # Weighing scores by this gives the best label's lead over the mean of the others that are possible.
    contrast = np.isfinite(evidence.of_network) * -1.0
    contrast /= np.maximum(-contrast.sum(axis=1, keepdims=True) - 1, 1)
    contrast[np.arange(len(shares)), ranked[:, 0]] = 1.0
    node_gains = _node_gains(network, evidence, contrast)
    embeddings = evidence.total("embeddings") if "embeddings" in evidence.scores else None
    rows = zip(shares.tolist(), ranked.tolist(), _cue_gains(network, documents, contrast), strict=True)
    for row, (own, (best, *others), gains) in enumerate(rows):
        for node, of_node in node_gains.items():
            name = f"{node.replace('_', ' ')}: {evidence.columns[node][row]}"
            gains[name] = gains.get(name, 0.0) + of_node[row]
        if embeddings is not None:
            gains[EMBEDDINGS] = float(embeddings[row] @ contrast[row])
        yield Verdict(
            network.labels_[best],
            network.groups_.get(network.labels_[best]),
            own[best],
            [(network.labels_[other], own[other]) for other in others[: _SHOWN - 1] if own[other] > 0],
            [(name, gain) for name, gain in nlargest(_SHOWN, gains.items(), key=itemgetter(1)) if gain > 1e-9],
        )


def _node_gains(network: "Network", evidence: LinkEvidence, contrast: np.ndarray) -> dict[str, list[float]]:
    """What is lost when each observed node is hidden in turn."""
    states = network.network_.states_
    numbers, count = encode(evidence.columns, states)
    observed = np.column_stack([numbers.get(node, np.full(count, -1)) for node in states])

    def lead(rows: np.ndarray) -> np.ndarray:
        shares = network.network_.posterior(RELATION, rows)
        return (np.log(np.where(contrast == 0, 1.0, shares)) * contrast).sum(axis=1)

    def weight(node: str) -> np.ndarray:
        return evidence.weights[source_of(node)][:, 0]

    whole = lead(observed)
    return {
        node: (weight(node) * (whole - lead(np.where(np.arange(len(states)) == column, -1, observed)))).tolist()
        for column, node in enumerate(states)
        if node in numbers and node not in (RELATION, GRANULARITY)
    }


def _cue_gains(network: "Network", documents: list[Document], contrast: np.ndarray) -> Iterator[dict[str, float]]:
    model = network.classifiers_.cue_model_ if network.classifiers_ else None
    done = 0
    for document in documents:
        if model is None or document.parse is None:
            yield from ({} for _ in document.links)
            done += len(document.links)
            continue
        for batch in batches(zip(document.links, link_cues(document), strict=True), _LINKS_AT_ONCE):
            scores = model.scores(Cues.of(group for _, groups in batch for group in groups))
            for link, groups in batch:
                own, scores = scores[: len(groups)], scores[len(groups) :]
                gains = own @ contrast[done] * network.weights_.get("words", 1.0) * (not link.masked)
                named = dict(zip((group[0] for group in groups), gains.tolist(), strict=True))
                named.pop(ANY_LINK)
                yield named
                done += 1
