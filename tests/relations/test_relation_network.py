import pickle
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from clause_corpus import feature_table, write_corpus
from tiny_encoder import save_tiny_encoder

import pgm_narr as pn
from pgm_narr import relations
from pgm_narr.relations import GRANULARITY, Document, Network
from pgm_narr.relations.study.baselines import BASELINES, GIVEN, k_star


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    write_corpus(folder, "train", documents=12)
    write_corpus(folder, "test", documents=3, seed=1)
    (folder / "table.csv").write_text(feature_table())
    return folder


@pytest.fixture(scope="module")
def train(folder):
    return relations.read(folder / "train.rels", "sdrt8")


@pytest.fixture(scope="module")
def unseen(folder):
    return relations.read(folder / "test.rels", "sdrt8")


@pytest.fixture(scope="module")
def fast(train):
    return Network.fast().fit(train)


def alone(**params):
    return Network(words=False, encoder=None, **params)


def changed(document, **fields):
    return replace(document, links=[replace(link, **fields) for link in document.links])


def test_each_kind_of_evidence_adds_what_only_it_can_see(train, unseen, fast):
    assert Network.paper().fit(train).score(unseen) < 0.6 < alone().fit(train).score(unseen) < 0.95
    assert fast.score(unseen) == 1.0
    assert fast.weights_["words"] > fast.weights_["network"] > 0


def test_the_default_structure_and_its_fixed_granularity(fast):
    parents = fast.network_.parents_
    assert parents["granularity"] == ["relation"]
    assert {"relation", "granularity"} <= set(parents["clause_type"]) & set(parents["tense"])
    assert (parents["aspect"], parents["marker"]) == (["relation", "tense"], ["relation", "clause_type"])
    assert fast.network_.table("granularity").loc["RESULT"].to_numpy().tolist() == [[0.0, 1.0, 0.0]]
    assert all(table.min() > 0 for node, table in fast.network_.tables_.items() if node != "granularity")


def test_granularity_is_hidden_unless_supplied(fast, unseen):
    shares, groups = fast.predict_proba(unseen)[0], fast.predict_proba(unseen, "granularity")[0]
    member = np.array([[GRANULARITY[r] == g for g in fast.network_.states_["granularity"]] for r in fast.labels_])
    np.testing.assert_allclose(groups, shares @ member, atol=1e-12)
    given = [["negative"] * len(document.links) for document in unseen]
    masked = shares * member[:, 1]
    np.testing.assert_allclose(fast.predict_proba(unseen, granularity=given)[0], masked / masked.sum(1, keepdims=True))
    assert fast.predict(unseen, given, node="granularity") == given
    with pytest.raises(pn.InputError, match="no row gives"):
        fast.predict(unseen, "given")
    with pytest.raises(pn.InputError, match="nearest: negative"):
        fast.predict(unseen, [["negativ"] * len(document.links) for document in unseen])


def test_predictions_read_no_gold_no_direction_and_no_other_row(fast, unseen, folder):
    expected = fast.predict_proba(unseen)[0]
    blank = changed(unseen[0], relation=None, granularity="negative", direction="1>2")
    np.testing.assert_allclose(fast.predict_proba([blank])[0], expected)
    own = relations.read(folder / "test.rels")[0]
    kept = [link.relation != "adversative" for link in own.links]
    np.testing.assert_allclose(fast.predict_proba([own])[0][kept], expected)


def test_an_edited_document_is_read_anew(fast, unseen):
    document = replace(unseen[0], links=list(unseen[0].links))
    before = fast.predict([document])[0]
    document.links.reverse()
    assert fast.predict([document])[0] == before[::-1]


def test_ragged_empty_and_unparsed_documents_go_together(fast, unseen, folder):
    table = relations.read(folder / "table.csv")[0]
    documents = [replace(unseen[0], links=unseen[0].links[:1]), Document("empty", []), table, unseen[1]]
    for together, document in zip(fast.predict_proba(documents), documents, strict=True):
        np.testing.assert_allclose(together, fast.predict_proba([document])[0])
    assert fast.predict([]) == []
    assert len(fast.to_frame(documents)) == sum(len(document.links) for document in documents)


def test_an_unseen_genre_is_unobserved_and_an_unseen_relation_is_smoothed(train, unseen):
    network = alone().fit(train)
    strange, without = (network.predict_proba([replace(unseen[0], mode=mode)])[0] for mode in ("sonnet", None))
    np.testing.assert_array_equal(strange, without)
    assert strange[:, network.labels_.index("CONSEQUENCE")].min() > 0


def test_unknown_and_masked_rows_teach_nothing(train, unseen):
    noise = [changed(train[0], relation=None), changed(train[1], relation="RESULT", masked=True)]
    np.testing.assert_array_equal(
        alone().fit(train + noise).predict_proba(unseen)[0], alone().fit(train).predict_proba(unseen)[0]
    )
    with pytest.raises(pn.InputError, match="no link has a relation"):
        alone().fit(noise)


@pytest.mark.parametrize("links", [1, 2, 18])
def test_a_single_short_document_is_enough_to_fit(train, links):
    document = replace(train[0], links=train[0].links[:links])
    assert Network.fast().fit([document]).score([document]) > 0.8


@pytest.mark.parametrize("structure", ["naive_bayes", "tree_augmented", nx.DiGraph([("marker", "relation")])])
def test_other_structures_fit_and_save(structure, train, unseen, tmp_path):
    network = Network.fast(structure=structure).fit(train)
    assert network.score(unseen) > 0.9
    assert network.save(tmp_path / "m.pgm") == []
    np.testing.assert_array_equal(
        pn.load(tmp_path / "m.pgm").predict_proba(unseen)[0], network.predict_proba(unseen)[0]
    )


def test_the_paper_preset_is_scikit_learns_naive_bayes(folder):
    from sklearn.naive_bayes import CategoricalNB

    documents = relations.read(folder / "table.csv")
    network = Network.paper(nodes=["clause_type", "tense"]).fit(documents)
    rows = [
        [link.features["clause_type"] == "dependent", link.features["tense"] == "past"]
        for d in documents
        for link in d.links
    ]
    peer = CategoricalNB().fit(rows, [relation for document in documents for relation in document.relations])
    ours = np.concatenate(network.predict_proba(documents))[:, [network.labels_.index(name) for name in peer.classes_]]
    np.testing.assert_allclose(ours / ours.sum(axis=1, keepdims=True), peer.predict_proba(rows))


def test_belief_propagation_is_a_named_alternative(train, unseen):
    network = Network.paper().fit(train)
    np.testing.assert_allclose(
        network.predict_proba(unseen, method="pomegranate")[0], network.predict_proba(unseen)[0], atol=1e-4
    )


def test_a_node_and_a_grouping_of_your_own(train, unseen, tmp_path):
    def verb(document, link):
        return document.parse.words[link.second[-2]].form

    network = alone(extra={"verb": verb}, grouping="coordination").fit(train)
    assert network.score(unseen) == 1.0
    assert set(network.predict_granularity(unseen)[0]) == {"coordinating", "subordinating"}
    (slot,) = network.save(tmp_path / "m.pgm")
    assert pn.load(tmp_path / "m.pgm", parts={slot: verb}).predict(unseen) == network.predict(unseen)
    with pytest.raises(pn.InputError, match="no group for BACKGROUND"):
        alone(grouping={"RESULT": "a"}).fit(train)
    with pytest.raises(pn.InputError, match="nearest: marker"):
        alone(nodes=["markr"]).fit(train)


def test_a_node_of_your_own_gets_its_own_weight_beside_the_classifiers(train, unseen):
    random = np.random.default_rng(0)

    def relabelled(documents):
        drawn = [
            [replace(link, relation=random.choice(["a", "b"]).item()) for link in each.links] for each in documents
        ]
        hinted = [[replace(link, features={"hint": link.relation}) for link in links] for links in drawn]
        return [replace(document, links=links) for document, links in zip(documents, hinted, strict=True)]

    network = Network.fast().fit(relabelled(train))
    assert network.weights_["own nodes"] > 3 * network.weights_["network"]
    assert network.score(relabelled(unseen)) == 1.0


def test_a_model_that_reads_direction_does_without_it(folder):
    network = Network.fast().fit(relations.read(folder / "train.rels"))
    assert network.score([changed(each, direction=None) for each in relations.read(folder / "test.rels")]) == 1.0


def test_perceptrons_that_need_an_arrow_leave_other_links_to_the_rest(folder, tmp_path):
    documents = relations.read(folder / "test.rels")
    documents[1] = changed(documents[1], direction="1>2")
    network = Network(encoder=save_tiny_encoder(tmp_path), words=False).fit(documents)
    undirected = [changed(documents[0], direction=None)]
    before = [network.predict_proba(each)[0] for each in (documents, undirected)]
    del network.classifiers_.views_[:2], network.classifiers_.vector_models_[:2]
    assert not np.allclose(network.predict_proba(documents)[0], before[0])
    np.testing.assert_allclose(network.predict_proba(undirected)[0], before[1], atol=1e-6)


def test_directed_links_are_told_apart_by_their_neighbours(folder):
    def fanned(documents):
        """The label says whether another link shares the partner."""
        for document in documents:
            draw, units = np.random.default_rng(len(document.parse.text)), document.units
            shared = draw.random(len(units)) < 0.5
            links = [relations.Link(units[i], units[i + 1], str(shared[i]), "1<2") for i in range(0, len(units) - 2, 3)]
            links += [
                relations.Link(units[i], units[i + 2], None, "1<2") for i in range(0, len(units) - 2, 3) if shared[i]
            ]
            yield replace(document, links=links)

    network = Network.fast().fit(fanned(relations.read(folder / "train.rels")))
    assert network.score(fanned(relations.read(folder / "test.rels"))) > 0.9


def test_integer_labels_keep_their_type_when_saved(train, tmp_path):
    numbers = [[relations.RELATIONS.index(relation) for relation in document.relations] for document in train]
    Network.fast().fit(train, numbers).save(tmp_path / "m.pgm")
    assert pn.load(tmp_path / "m.pgm").predict(train) == numbers


def test_a_query_takes_any_evidence(folder):
    network = Network().fit(relations.read(folder / "table.csv"))
    assert network.query("granularity", {"clause_type": "dependent", "sequence": 0.35}).idxmax(axis=1)[0] == "positive"
    assert network.query("tense", {"relation": "CONTINUATION"}).loc[0, "present"] > 0.9


@pytest.mark.parametrize("typed", ["Because", "becuase"])
def test_a_mistyped_state_in_a_query_names_the_nearest(fast, typed):
    with pytest.raises(pn.InputError, match="nearest: because"):
        fast.query("relation", {"marker": typed})


def test_the_frame_names_the_evidence(fast, unseen):
    row = fast.to_frame(unseen).iloc[0]
    assert (row.relation, row.granularity, row.gold) == ("EXPLANATION", "positive", "EXPLANATION")
    assert "because" in row.evidence[0][0]


def test_fitting_is_deterministic_and_pickles(train, unseen, fast):
    for copy in (Network.fast().fit(train), pickle.loads(pickle.dumps(fast))):
        np.testing.assert_array_equal(copy.predict_proba(unseen)[0], fast.predict_proba(unseen)[0])


def test_scikit_learn_searches_over_documents(train):
    from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score

    search = GridSearchCV(alone(), {"nodes": [["tense"], ["marker"]]}, cv=3).fit(train)
    assert search.best_params_ == {"nodes": ["marker"]}
    gold = [document.relations for document in train]
    assert list(map(len, cross_val_predict(alone(), train, cv=3))) == list(map(len, gold))
    assert cross_val_score(alone(), train, gold, cv=3).tolist() == cross_val_score(alone(), train, cv=3).tolist()


@pytest.mark.parametrize("name", ["naive Bayes", "decision tree", "K*"])
def test_baselines_learn_states_and_numbers_despite_holes(name):
    places = np.linspace(0, 1, 200).tolist()
    train = {"place": [*places, None], "kind": ["a", "b"] * 100 + [None], GIVEN: [""] * 201}
    labels = ["other" if index % 2 else "late" if place > 0.4 else "early" for index, place in enumerate(places)]
    test = {"place": [0.1, 0.9, 0.5, None], "kind": ["a", "a", "b", "b"], GIVEN: [""] * 4}
    assert BASELINES[name](train, [*labels, "late"], test) == ["early", "late", "other", "other"]


def test_k_star_weighs_a_mismatch_by_its_blend():
    # One match among 11 rows: a blend of 20% spreads over 3 rows' worth, which gives each mismatch a vote of 0.082.
    train = {"kind": ["a"] + ["b"] * 10}
    assert k_star(train, ["x"] + ["y"] * 10, {"kind": ["a", "new"], GIVEN: ["", ""]}) == ["x", "y"]


def test_the_study_reports_every_task_and_is_the_same_in_parallel(train):
    report = relations.evaluate(train, Network.fast(), folds=2)
    frames = report.to_frames()
    scores = frames["Relation"].set_index("model")
    assert list(scores.index) == ["whole model", "network alone", "classifiers alone", "Network.paper()", *BASELINES]
    assert scores.accuracy["whole model"] > scores.accuracy["network alone"] > scores.accuracy["naive Bayes"]
    assert scores.accuracy["majority"] == pytest.approx(1 / 6)
    assert scores.p_value["majority"] < 0.01
    oracles = [title for title in report if "gold" in title]
    assert len(oracles) == 2
    assert all("oracle" in title for title in oracles)
    assert frames[oracles[0]].set_index("model").accuracy["majority"] == pytest.approx(0.5)
    assert len(frames["Ablations: accuracy of naive Bayes"]) == 14
    assert list(frames["By mode: accuracy"]["mode"]) == ["narrative", "report", "vlog"]
    assert relations.evaluate(train, Network.fast(), folds=2, jobs=2) == report


def test_no_document_is_scored_after_being_trained_on(train, folder):
    with pytest.raises(pn.InputError, match="given twice"):
        relations.evaluate(train, alone(), test=relations.read(folder / "train.rels", "sdrt8")[:1])
    labelled_by_name = [changed(document, relation=document.id) for document in train]
    assert relations.evaluate(labelled_by_name, alone(), folds=3)["Relation"][0]["accuracy"] == 0.0
