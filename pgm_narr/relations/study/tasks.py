"""The paper's study, run on any documents: its tasks, baselines and ablations, beside our model."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pgm_narr.bayesnet.rows import as_columns, is_missing
from pgm_narr.core.errors import InputError
from pgm_narr.core.estimator import clone
from pgm_narr.core.parallel import imap
from pgm_narr.evaluation import accuracy, cross_apply, macro_f1, make_folds, paired_test, per_label
from pgm_narr.relations import schemes
from pgm_narr.relations.annotate.partners import with_partners
from pgm_narr.relations.classifiers import resolve_encoder
from pgm_narr.relations.documents import Document, as_documents, by_document, known_relations
from pgm_narr.relations.features.inputs import with_plainer_copies
from pgm_narr.relations.features.nodes import PAPER_NODES, node_values
from pgm_narr.relations.network import Network, check_labels
from pgm_narr.relations.structures import Columns
from pgm_narr.relations.study.baselines import BASELINES, GIVEN, bayes

if TYPE_CHECKING:
    import pandas as pd

WHOLE = "whole model"
_ABLATION = "features: "


class ScoreTables(dict[str, list[dict[str, Any]]]):
    """Titled tables, each a list of records."""

    def to_frames(self) -> dict[str, "pd.DataFrame"]:
        import pandas as pd

        return {title: pd.DataFrame(records) for title, records in self.items()}


class Task(NamedTuple):
    """Predict the relation; or with `groups`, its group, or the relation with its gold group `given`."""

    title: str
    groups: Mapping[str, str] = {}
    given: bool = False

    def target(self, relation: str | None) -> str | None:
        return self.groups[relation] if relation and self.groups and not self.given else relation

    def decide(self, shares: np.ndarray, labels: list[str], gold: list[str | None]) -> list[Any]:
        """From the relation's posterior. The relation fixes its group, so summing and masking are exact."""
        if self.given:
            shares = shares * np.array([[self.groups[a] == self.groups.get(b or "") for a in labels] for b in gold])
        targets = list(dict.fromkeys(map(self.target, labels)))
        sums = shares @ np.array([[self.target(label) == target for target in targets] for label in labels])
        return [targets[best] for best in sums.argmax(axis=1)]


Answers = dict[tuple[str, str], list[Any]]  # by task and model


def evaluate(
    documents: Iterable[Document],
    network: Network | None = None,
    *,
    test: Iterable[Document] | None = None,
    folds: int = 10,
    jobs: int = 1,
    scheduler: str | None = None,
) -> ScoreTables:
    """Cross-validate over whole documents: sorted by name, the i-th is in fold i mod `folds`. Or score on `test`."""
    network = Network() if network is None else network
    train = sorted(_labelled(documents), key=lambda document: document.id)
    everything = train + (_labelled(test) if test is not None else [])
    _check_distinct(everything)
    tasks = _tasks(network, everything)
    everything = list(imap(partial(_prepared, network), everything, jobs, scheduler))
    run = partial(_run_fold, network, tasks)
    if test is None:
        answers = list(cross_apply(run, everything, make_folds(len(train), folds), jobs, scheduler).values())
        return _report(tasks, everything, answers)
    return _report(tasks, everything[len(train) :], run(everything[: len(train)], everything[len(train) :]))


def evaluate_fitted(network: Network, documents: Iterable[Document]) -> ScoreTables:
    """Score a fitted network as it is."""
    documents = network.linked(_labelled(documents))
    check_labels(network, map(known_relations, documents))
    tasks = _tasks(network, documents, network.labels_)
    return _report(tasks, documents, _split(documents, _posterior_answers(tasks, documents, network, WHOLE)))


def _labelled(documents: Iterable[Document]) -> list[Document]:
    if labelled := [document for document in as_documents(documents) if any(known_relations(document))]:
        return labelled
    raise InputError("no document has a known relation to score against")


def _check_distinct(documents: list[Document]) -> None:
    (name, _), most = Counter(each.identity for each in documents).most_common(1)[0]
    if most > 1:
        raise InputError(f"document {name!r} is given twice, so it would be scored after being trained on")


def _tasks(network: Network, documents: list[Document], more: Sequence[str] = ()) -> list[Task]:
    labels = schemes.ordered([*more, *(each for document in documents for each in document.relations if each)])
    named = {name: name for name in schemes.GROUPINGS}
    tasks = [Task("relation")]
    for name, grouping in (named if isinstance(network.grouping, str | None) else {"group": network.grouping}).items():
        if groups := schemes.groups_of(grouping, labels):
            tasks += [Task(name, groups), Task(f"relation given gold {name}", groups, given=True)]
    return tasks


def _prepared(network: Network, document: Document) -> Document:
    """With its features cached, so that no fold computes them again in another process."""
    (document,) = with_partners([document], network.encoder)
    node_values(document)
    if document.parse and (network.words or network.encoder is not None):
        with_plainer_copies([document], resolve_encoder(network.encoder))
    return document


def _run_fold(network: Network, tasks: list[Task], train: list[Document], test: list[Document]) -> list[Answers]:
    answers = _posterior_answers(tasks, test, clone(network).fit(train), WHOLE)
    learned = [relation for document in train for relation in known_relations(document)]
    known = {node: list(compress(column, learned)) for node, column in _paper_columns(train).items()}
    known = {node: column for node, column in known.items() if not all(map(is_missing, column))}
    asked = _paper_columns(test)
    relations, gold = list(filter(None, learned)), [relation for document in test for relation in document.relations]
    if not known:
        return _split(test, answers)
    answers |= _posterior_answers(tasks, test, Network.paper().fit(train), "Network.paper()")
    for task in tasks:
        labels: list[Any] = list(map(task.target, relations))
        ours = known | {GIVEN: [task.groups[relation] if task.given else "" for relation in relations]}
        theirs = asked | {GIVEN: [task.groups.get(relation or "") if task.given else "" for relation in gold]}
        for name, baseline in BASELINES.items():
            answers[task.title, name] = baseline(ours, labels, {node: theirs[node] for node in ours})
        for name, nodes in _ablations():
            kept = [node for node in [*nodes, GIVEN] if node in ours]
            answers[task.title, _ABLATION + name] = bayes(
                {node: ours[node] for node in kept}, labels, {node: theirs[node] for node in kept}
            )
    return _split(test, answers)


def _paper_columns(documents: list[Document]) -> Columns:
    rows = [{node: row.get(node) for node in PAPER_NODES} for each in documents for row in node_values(each)]
    return as_columns(rows)[0]


def _ablations() -> Iterator[tuple[str, Sequence[str]]]:
    yield "all", PAPER_NODES
    yield from ((f"without {node}", [other for other in PAPER_NODES if other != node]) for node in PAPER_NODES)
    yield from ((f"only {node}", [node]) for node in PAPER_NODES)
    yield "none", []


def _posterior_answers(tasks: list[Task], documents: list[Document], network: Network, name: str) -> Answers:
    evidence = network.evidence(documents)
    scores = {name: evidence.total()}
    if evidence.classifiers:
        scores |= {"network alone": evidence.of_network, "classifiers alone": evidence.total(*evidence.classifiers)}
    gold = [relation for document in documents for relation in document.relations]
    return {
        (task.title, model): task.decide(np.exp(table), network.labels_, gold)
        for task in tasks
        for model, table in scores.items()
    }


def _split(documents: list[Document], answers: Answers) -> list[Answers]:
    parts = zip(*(by_document(documents, labels) for labels in answers.values()), strict=True)
    return [dict(zip(answers, part, strict=True)) for part in parts]


def _report(tasks: list[Task], documents: list[Document], answers: list[Answers]) -> ScoreTables:
    report, ablations = ScoreTables(), defaultdict[str, dict[str, float]](dict)
    keys = [key for key in answers[0] if all(key in each for each in answers)]
    predicted = {key: [each[key] for each in answers] for key in keys}
    gold = {task.title: [list(map(task.target, known_relations(each))) for each in documents] for task in tasks}
    for task in tasks:
        truth, whole = gold[task.title], predicted[task.title, WHOLE]
        rows = report[task.title.capitalize() + " (an oracle: it reads the gold relation)" * task.given] = []
        for model in (model for title, model in keys if title == task.title):
            guesses = predicted[task.title, model]
            if model.startswith(_ABLATION):
                ablations[model.removeprefix(_ABLATION)][task.title] = accuracy(truth, guesses).value
                continue
            scores = accuracy(truth, guesses).columns("accuracy") | macro_f1(truth, guesses).columns("macro_f1")
            p_value = None if model == WHOLE else paired_test(truth, whole, guesses).p_value
            rows.append({"model": model} | scores | {"p_value": p_value})
    if ablations:
        report["Ablations: accuracy of naive Bayes"] = [{"features": name} | row for name, row in ablations.items()]
    report["By relation"] = per_label(gold["relation"], predicted["relation", WHOLE], list(schemes.GRANULARITY))
    report["By mode: accuracy"] = _by_mode(documents, gold, {title: predicted[title, WHOLE] for title in gold})
    return report


def _by_mode(documents: list[Document], gold: dict[str, Any], predicted: dict[str, Any]) -> list[dict[str, Any]]:
    hits = defaultdict[str, dict[str, list[bool]]](lambda: defaultdict(list))
    for number, document in enumerate(documents):
        for title in gold:
            for row, truth, guess in zip(
                node_values(document), gold[title][number], predicted[title][number], strict=True
            ):
                if truth is not None:
                    hits[str(row.get("mode") or "unknown")][title].append(truth == guess)
    return [
        {"mode": mode, "links": len(hits[mode]["relation"])}
        | {title: float(np.mean(hits[mode][title])) for title in gold}
        for mode in sorted(hits)
    ]
