"""The relation model: a Bayesian network over the clauses' features, with soft evidence from their words."""

import os
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import log_softmax

from pgm_narr.bayesnet.rows import as_columns, is_missing, state_numbers
from pgm_narr.core import checks
from pgm_narr.core.display import Displayed
from pgm_narr.core.errors import InputError, unknown
from pgm_narr.core.estimator import Estimator, Predictions
from pgm_narr.evaluation import accuracy
from pgm_narr.io.files import PathLike
from pgm_narr.io.storage import save
from pgm_narr.relations import schemes, structures
from pgm_narr.relations.annotate.annotation import Annotation, annotate
from pgm_narr.relations.annotate.partners import with_partners
from pgm_narr.relations.annotate.records import link_records
from pgm_narr.relations.bundled import load_network
from pgm_narr.relations.classifiers import DEFAULT_ENCODER, Classifiers, resolve_encoder
from pgm_narr.relations.documents import Document, Link, as_documents, by_document, known_relations
from pgm_narr.relations.evidence import (
    NETWORK,
    LinkEvidence,
    kept_rows,
    learn_source_weights,
    log_ratio,
    network_scores,
)
from pgm_narr.relations.features.inputs import LinkInputs, with_plainer_copies
from pgm_narr.relations.features.nodes import PAPER_NODES, node_values
from pgm_narr.relations.structures import GROUP, RELATION, Columns
from pgm_narr.text.encoder import Encoder

if TYPE_CHECKING:
    import pandas as pd

Known = str | Sequence[Sequence[str | None]] | None  # what is known of the links' granularities


class Network(Estimator, Displayed, saved_as="relations.Network"):
    """Predicts the relation that joins each clause to its partner, and with it the relation's granularity.

    `structure`: "default", "naive_bayes", "tree_augmented", or a `networkx.DiGraph` over the nodes' names.
    `nodes`: the observed nodes to use; by default all that have values. `extra` adds nodes, each a function of a
    document and a link. `grouping`: "granularity", "coordination", a mapping from relations to groups, or None.
    `words` and `encoder` (a hub name, a folder, an `Encoder` or None) switch on the two kinds of soft evidence.
    `tune` is a number of passes in which the encoder itself is trained too, which is several times slower.
    """

    def __init__(
        self,
        structure: Any = "default",
        nodes: Sequence[str] | None = None,
        extra: Mapping[str, Callable[[Document, Link], Hashable]] | None = None,
        grouping: str | Mapping[str, str] | None = "granularity",
        words: bool = True,
        encoder: Encoder | str | None = DEFAULT_ENCODER,
        pseudocount: float = 1.0,
        seed: int = 0,
        tune: int = 0,
    ) -> None:
        self.structure = structure
        self.nodes = nodes
        self.extra = extra
        self.grouping = grouping
        self.words = words
        self.encoder = encoder
        self.pseudocount = pseudocount
        self.seed = seed
        self.tune = tune

    @classmethod
    def paper(cls, **params: Any) -> Self:
        """Howald and Abramson's naive Bayes, on their six features."""
        return cls("naive_bayes", PAPER_NODES, words=False, encoder=None).set_params(**params)

    @classmethod
    def fast(cls, **params: Any) -> Self:
        """The default without embeddings."""
        return cls(encoder=None).set_params(**params)

    @classmethod
    def pretrained(cls, preset: str = "default", scheme: str = "sdrt") -> "Network":
        """Fitted on GUM's CC BY and CC BY-SA genres. "fast" needs no encoder; "sdrt8" gives the paper's eight alone."""
        return load_network(preset, scheme)

    def fit(self, documents: Iterable[Document], y: Sequence[Sequence[str | None]] | None = None) -> Self:
        """Learn from the links whose relation is known. `y`, a list for each document, replaces their own."""
        documents = with_partners(documents, self.encoder)
        gold = _flat(documents, [known_relations(document) for document in documents] if y is None else y, "y")
        known = np.array([relation is not None for relation in gold], bool)
        if not known.any():
            raise InputError("no link has a relation to learn from")
        if not checks.nonnegative(self.pseudocount, "pseudocount"):
            raise InputError("pseudocount must be above 0, or one unseen pair of values would rule out every relation")
        checks.whole(self.seed, "seed", least=0)
        if checks.whole(self.tune, "tune", least=0) and self.encoder is None:
            raise InputError("tune trains the encoder, and this network has none")
        relations = list(compress(gold, known))
        labels = schemes.ordered(relations)
        checks.whole(len(labels), "the number of relations", limit="LABELS")
        groups = schemes.groups_of(self.grouping, labels)
        columns = self._training_columns(documents, known)
        bins = structures.find_bins(columns)
        rows = {RELATION: relations} | structures.binned(columns, bins)
        rows |= {GROUP: [groups[relation] for relation in relations]} if groups else {}
        network = structures.fit_network(self.structure, rows, labels, groups, self.pseudocount)

        parsed = _parsed(documents)
        reads = (self.words or self.encoder is not None) and (known & parsed).any()
        encoder = resolve_encoder(self.encoder) if reads else None
        self.labels_, self.groups_, self.bins_, self.network_, self.encoder_ = labels, groups, bins, network, encoder
        self.scheme_ = next((document.scheme for document in documents if document.scheme), None)
        self.classifiers_: Classifiers | None = None
        self.weights_ = {NETWORK: 1.0}
        if reads:
            self._fit_classifiers(_with_words(documents), known[parsed], kept_rows(rows, parsed[known]))
        return self

    def _training_columns(self, documents: list[Document], known: np.ndarray) -> Columns:
        if reserved := {RELATION, GROUP}.intersection(self.extra or ()):
            raise InputError(f"an extra node cannot be named {reserved.pop()!r}")
        columns = kept_rows(self._values(documents), known)
        if isinstance(self.nodes, str):
            raise InputError(f"nodes is a list of names, such as [{self.nodes!r}]")
        wanted = list(columns if self.nodes is None else [*self.nodes, *(self.extra or ())])
        if self.nodes is None and not isinstance(self.structure, str):
            wanted = [node for node in structures.structure_nodes(self.structure) if node in columns]
        for node in wanted:
            if node not in columns and node not in PAPER_NODES:
                raise unknown("node", node, columns, "nodes")
        return {node: columns[node] for node in wanted if not all(map(is_missing, columns.get(node, ())))}

    def _values(self, documents: list[Document]) -> Columns:
        columns = as_columns([row for document in documents for row in node_values(document)])[0]
        for node, function in (self.extra or {}).items():
            columns[node] = [function(document, link) for document in documents for link in document.links]
        return columns

    def _fit_classifiers(self, documents: list[Document], known: np.ndarray, rows: Columns) -> None:
        given, originals = with_plainer_copies(documents, self.encoder_)
        targets = np.full(len(known), -1)
        targets[known] = state_numbers(rows[RELATION], self.labels_)
        owners = np.repeat(np.arange(len(documents)), [len(document.links) for document in documents])

        def fitted(kept: np.ndarray, most_views: int | None = None) -> Classifiers:
            inputs, labels = given.rows(kept[originals]), targets[originals[kept[originals]]]
            return Classifiers(self.words, self.seed).fit(inputs, labels, len(self.labels_), most_views)

        def held_out_scores(held: np.ndarray) -> dict[str, np.ndarray]:
            tested = np.zeros(len(originals), bool)
            tested[np.flatnonzero(known)[held]] = True
            return fitted(known & ~tested[: len(known)], most_views=1).scores(given.rows(tested))

        self.classifiers_ = fitted(known)
        self.weights_ |= learn_source_weights(self.network_, rows, owners[known], held_out_scores)
        if self.tune and self.encoder_:
            self.encoder_ = self.classifiers_.tune(self.encoder_, documents, by_document(documents, targets), self.tune)

    def linked(self, documents: Iterable[Document]) -> list[Document]:
        """The documents, with partners chosen for the clauses that their tables give none."""
        self.check_fitted()
        return with_partners(documents, self.encoder_, self.scheme_)

    def labelled(self, documents: Iterable[Document], granularity: Known = None) -> list[Document]:
        """Copies of the documents that have the predicted relations, as `relations.write` takes them."""
        documents = self.linked(documents)
        return [
            replace(each, links=[replace(link, relation=name) for link, name in zip(each.links, names, strict=True)])
            for each, names in zip(documents, self.predict(documents, granularity), strict=True)
        ]

    def evidence(self, documents: Iterable[Document], granularity: Known = None, method: str = "exact") -> LinkEvidence:
        """For all the documents' links, end to end. A link without words is scored by the network alone."""
        documents = self.linked(documents)
        values, parsed = self._values(documents), _parsed(documents)
        columns = {node: values[node] for node in self.network_.states_ if node in values}
        columns = structures.binned(columns, self.bins_)
        if granularity is not None:
            columns[GROUP] = self._granularities(documents, granularity)
        scores = network_scores(self.network_, columns, len(parsed), method)
        readable = parsed & np.array([not link.masked for document in documents for link in document.links], bool)
        if self.classifiers_ and readable.any():
            given = LinkInputs.of(_with_words(documents), self.encoder_).rows(readable[parsed])
            for name, table in self.classifiers_.scores(given).items():
                scores[name] = np.zeros((len(parsed), len(self.labels_)))
                scores[name][readable] = table
        weights = {name: np.where(readable, self.weights_.get(name, 1.0), 1.0)[:, None] for name in scores}
        return LinkEvidence(columns | {RELATION: [None] * len(parsed)}, scores, weights)

    def _granularities(self, documents: list[Document], given: Any) -> list[str | None]:
        if not self.groups_:
            raise InputError("this model has no granularity node: its labels are not SDRT's, and it has no grouping")
        if not isinstance(given, str):
            values = _flat(documents, given, "granularity")
        elif given == "gold":
            values = [self.groups_.get(link.relation or "") for document in documents for link in document.links]
        elif given == "given":
            values = [link.granularity for document in documents for link in document.links]
            if values and not any(values):
                raise InputError("no row gives a granularity: it is read from a table's `granularity` column")
        else:
            raise unknown("granularity source", given, ("gold", "given"))
        for value in set(values) - {None, *self.groups_.values()}:
            raise unknown("granularity", value, self.network_.states_[GROUP])
        return values

    def posterior(self, evidence: LinkEvidence, node: str = RELATION) -> np.ndarray:
        """Links × the node's states, given all the evidence. A node that is observed is certain."""
        if node == RELATION:
            return np.exp(log_softmax(evidence.total(), axis=1))
        added = log_ratio(evidence.total(), evidence.of_network)
        return self.network_.posterior(node, evidence.columns, soft={RELATION: added})

    def predict_proba(
        self,
        documents: Iterable[Document],
        node: str = RELATION,
        granularity: Known = None,
        method: str = "exact",
    ) -> list[np.ndarray]:
        """For each document, links × states; the states of the relation are `labels_`.

        `granularity` is hidden unless it is a list for each document, "given" (a table's column) or "gold" (taken
        from the links' own relations, which gives much of the answer away). `method` is "exact" or "pomegranate".
        """
        documents = as_documents(documents)
        return Predictions(by_document(documents, self.posterior(self.evidence(documents, granularity, method), node)))

    def predict(
        self,
        documents: Iterable[Document],
        granularity: Known = None,
        node: str = RELATION,
        method: str = "exact",
    ) -> list[list[Any]]:
        """For each document, the most probable relation (or state of another node) of each link, in order."""
        tables = self.predict_proba(documents, node, granularity, method)
        states = self.network_.states_[node]
        return Predictions([states[best] for best in table.argmax(axis=1).tolist()] for table in tables)

    def predict_granularity(self, documents: Iterable[Document]) -> list[list[str]]:
        return self.predict(documents, node=GROUP)

    def score(self, documents: Iterable[Document], y: Sequence[Sequence[str | None]] | None = None) -> float:
        """Accuracy over the links whose relation is known."""
        documents = as_documents(documents)
        gold = [known_relations(document) for document in documents] if y is None else y
        predicted = self.predict(documents)
        # A small fold of the model's own corpus may well have one label, and a new one.
        if len(set(chain(*gold)) - {None}) > 1 or any(each.scheme != self.scheme_ for each in documents):
            check_labels(self, gold)
        return accuracy(gold, predicted).value

    def query(self, node: str, evidence: Any = None, **options: Any) -> "pd.DataFrame":
        """The Bayesian network's posterior for any node, given any others: `query("relation", {"marker": "then"})`."""
        self.check_fitted()
        columns = structures.binned(as_columns({} if evidence is None else evidence)[0], self.bins_)
        return self.network_.query(node, columns, **options)

    def to_frame(self, documents: Iterable[Document], granularity: Known = None) -> "pd.DataFrame":
        """One row for each link: its clauses, relation, granularity, probability and weightiest evidence."""
        import pandas as pd

        return pd.DataFrame([record for own in link_records(self, documents, granularity) for record in own])

    def annotate(self, text: str, mode: str | None = None) -> Annotation:
        """Split plain English into clauses, and give each one's partner, relation and granularity."""
        return annotate(self, text, mode)

    def save(self, path: PathLike) -> list[str]:
        """Write a model file; returns the slots, one for each function in `extra`, that `pn.load` must be given."""
        self.check_fitted()
        return save(self, path)

    def to_state(self) -> dict[str, Any]:
        plain: dict[str, Any] = {}
        if not isinstance(self.structure, str):
            plain["structure"] = structures.edge_list(self.structure)
        if isinstance(self.encoder, os.PathLike):
            plain["encoder"] = os.fspath(self.encoder)
        return super().to_state() | plain


def check_labels(network: Network, gold: Iterable[Sequence[str | None]]) -> None:
    if (known := set(chain(*gold)) - {None}) and known.isdisjoint(network.labels_):
        raise InputError("none of these documents' labels is one of the model's; read them with the model's scheme")


def _flat(documents: list[Document], values: Sequence[Sequence[Any]], what: str) -> list[Any]:
    if [len(each) for each in values] != [len(document.links) for document in documents]:
        raise InputError(f"{what} must hold one list for each document, with one value for each of its links")
    return [value for each in values for value in each]


def _parsed(documents: list[Document]) -> np.ndarray:
    return np.array([document.parse is not None for document in documents for _ in document.links], bool)


def _with_words(documents: list[Document]) -> list[Document]:
    return [document for document in documents if document.parse and document.links]
