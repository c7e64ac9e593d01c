"""Each link's answer, and the evidence that weighed most for it, in terms that a reader can check in the text."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import nlargest
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pgm_narr.bayesnet.rows import encode
from pgm_narr.core.parallel import batches
from pgm_narr.relations.classifiers import EMBEDDINGS, WORDS
from pgm_narr.relations.documents import Document, by_document
from pgm_narr.relations.evidence import LinkEvidence, SourceScores, source_of
from pgm_narr.relations.features.clause import clauses_of
from pgm_narr.relations.features.inputs import LinkInputs
from pgm_narr.relations.features.link_cues import link_cues
from pgm_narr.relations.features.nodes import NODES
from pgm_narr.relations.features.topics import WORD_TOPICS, topic_names, topic_of
from pgm_narr.relations.structures import GROUP, RELATION
from pgm_narr.text.parsing.cues import Cues

if TYPE_CHECKING:
    from pgm_narr.relations.network import Network

_SHOWN = 3
_LEAST_WEIGHT = 0.05  # a lighter source gives too little to be among those shown
_LINKS_AT_ONCE = 500
Gains = defaultdict[str, float]
WordGains = Iterator[tuple[Gains, dict[str, str]]]  # for each link: the gains by name, and each topic's name


class Verdict(NamedTuple):
    relation: Any
    granularity: str | None
    probability: Any
    runners_up: list[tuple[str, float]]
    evidence: list[tuple[str, float]]  # each with what it adds to the relation's log score, over the others' mean


def verdicts(network: "Network", documents: list[Document], evidence: LinkEvidence) -> Iterator[Verdict]:
    """One for each link of the documents, end to end."""
    shares = network.posterior(evidence)
    ranked = np.argsort(-shares, axis=1, kind="stable")
    # Weighing scores by this gives the best label's lead over the mean of the others that are possible.
    contrast = np.isfinite(evidence.of_network) * -1.0
    contrast /= np.maximum(-contrast.sum(axis=1, keepdims=True) - 1, 1)
    contrast[np.arange(len(shares)), ranked[:, 0]] = 1.0
    node_gains = _node_gains(network, evidence, contrast)
    leads = {source: evidence.weights.get(source, 0.0) * contrast for source in (WORDS, EMBEDDINGS)}
    rows = zip(shares.tolist(), ranked.tolist(), _word_gains(network, documents, leads), strict=True)
    for row, (own, (best, *others), (gains, names)) in enumerate(rows):
        for node, of_node in node_gains.items():
            name = node.replace("partner_", "partner's ").replace("_", " ")
            topic = topic_of(name) if node in NODES else None
            gains[names.get(topic or "", f"{name}: {evidence.columns[node][row]}")] += of_node[row]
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

    features = numbers.keys() - {RELATION, GROUP}
    shown = {node for node in features if weight(node).max(initial=0) > _LEAST_WEIGHT}
    whole = lead(observed) if shown else 0.0
    return {
        node: (weight(node) * (whole - lead(np.where(np.arange(len(states)) == column, -1, observed)))).tolist()
        for column, node in enumerate(states)
        if node in shown
    }


def _word_gains(network: "Network", documents: list[Document], leads: SourceScores) -> WordGains:
    """What the classifiers make of each topic."""
    for document, rows in zip(documents, by_document(documents, np.arange(len(leads[WORDS]))), strict=True):
        if network.classifiers_ is None or document.parse is None or not document.links:
            yield from ((Gains(float), {}) for _ in document.links)
        else:
            yield from _classifier_gains(network, document, {source: leads[source][rows] for source in leads})


def _classifier_gains(network: "Network", document: Document, leads: SourceScores) -> WordGains:
    assert network.classifiers_ is not None
    given, clauses = LinkInputs.of([document], network.encoder_), clauses_of(document)
    readable = np.array([not link.masked for link in document.links])[:, None]
    for number, batch in enumerate(batches(zip(document.links, link_cues(document), strict=True), _LINKS_AT_ONCE)):
        kept = np.arange(len(readable)) // _LINKS_AT_ONCE == number
        names = [topic_names(clauses[link.first], clauses[link.second]) for link, _ in batch]
        named = [_by_name(groups, own) for (_, groups), own in zip(batch, names, strict=True)]
        of_groups, of_words = network.classifiers_.gains(
            given.rows(kept),
            {source: table[kept] * readable[kept] for source, table in leads.items()},
            Cues.of(cues for own in named for cues in own.values()),
            np.repeat(np.arange(len(named)), list(map(len, named))),
        )
        remaining = iter(of_groups.tolist())
        for own, own_names, parts in zip(named, names, of_words.reshape(len(named), -1).tolist(), strict=True):
            gains = Gains(float, zip(own, remaining, strict=False))
            for topic, gain in zip(WORD_TOPICS, parts, strict=True):
                gains[own_names[topic]] += gain
            yield gains, own_names


def _by_name(groups: list[tuple[str, ...]], names: dict[str, str]) -> dict[str, list[str]]:
    named = defaultdict[str, list[str]](list)
    for group in groups:
        if topic := topic_of(group[0].partition(":")[0]):
            named[names.get(topic, group[0])] += group
    return named
