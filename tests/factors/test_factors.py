import itertools
import math
import pickle
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgm_narr as pn
from pgm_narr import propp
from pgm_narr.testing import all_scores, check_factor, random_graph

INF = math.inf
seeded = settings(derandomize=True, deadline=None, max_examples=120, database=None)


def scores_of(factor, labels, length):
    return all_scores(pn.FactorGraph(labels, [factor], length))


def drawn_automata(count):
    for seed in range(count):
        graph = random_graph(seed, ["Automaton"])
        yield from ((graph.labels, each) for each in graph.factors if isinstance(each, pn.Automaton))


@pytest.mark.parametrize("penalty", [None, 1.5])
@pytest.mark.parametrize(
    ("make", "arguments", "breaches"),
    [
        (pn.precedence, ("a", "b"), lambda text: text.partition("a")[0].count("b")),
        (pn.precedence, (["a", "c"], "b"), lambda text: re.split("[ac]", text)[0].count("b")),
        (pn.forbid_transition, ("a", "b"), lambda text: text.count("ab")),
        (pn.forbid_transition, ("a", "a"), lambda text: len(re.findall("a(?=a)", text))),
        (pn.at_most, ("a", 1), lambda text: max(text.count("a") - 1, 0)),
        (pn.at_most, ({"a", "c"}, 0), lambda text: len(text) - text.count("b")),
        (pn.at_least, ("c", 2), lambda text: max(2 - text.count("c"), 0)),
    ],
)
def test_constraints(make, arguments, breaches, penalty):
    def meant(labels):
        count = breaches("".join(labels))
        return -count * (penalty or INF) if count else 0.0

    check_factor(make(*arguments, penalty=penalty), "cab", meant)


atoms = st.sampled_from(["a", "b", "c", ".", "[a b]", "[^a]"])
expressions = st.recursive(
    atoms,
    lambda inner: (
        st.builds("({} {})".format, inner, inner)
        | st.builds("({} | {})".format, inner, inner)
        | st.builds("({}){}".format, inner, st.sampled_from(["*", "+", "?", "{2}", "{0,2}", "{2,}"]))
    ),
    max_leaves=4,
)


@seeded
@given(
    expressions, st.sampled_from(["{}", "^{}", "{}$", "^a | {}"]), st.sampled_from(["anywhere", "whole"]), st.booleans()
)
def test_patterns_agree_with_re(expression, frame, match, forbid):
    text = frame.format(expression)
    finds = getattr(re.compile(text.replace(" ", "")), "search" if match == "anywhere" else "fullmatch")
    for length in 0, 1, 4:
        for labels, score in scores_of(pn.pattern(text, 2, match=match, forbid=forbid), "abc", length).items():
            assert score == (-2 if bool(finds("".join(labels))) == forbid else 0)


@seeded
@given(st.text('ab .*+?|()[]{}^$,12"', max_size=14))
def test_any_pattern_compiles_or_is_refused_clearly(text):
    try:
        assert pn.pattern(text).n_states >= 1
    except pn.InputError as error:
        assert repr(text) in str(error)


def test_pattern_labels_of_other_kinds():
    assert scores_of(pn.pattern("1 2", labels=[1, 2]), [1, 2], 2) == {
        (1, 1): -INF,
        (1, 2): 0,
        (2, 1): -INF,
        (2, 2): -INF,
    }
    assert scores_of(pn.pattern('"x (y)"'), ["x (y)", "z"], 1) == {("x (y)",): 0, ("z",): -INF}


@pytest.mark.parametrize("text", ["a{999999999}", "((a{40}){40}){40}", "a " * 2000, "(" * 500 + "a" + ")" * 500])
def test_huge_patterns_are_refused(text):
    with pytest.raises(pn.InputError, match=r"limit|nested"):
        pn.pattern(text)


@pytest.mark.parametrize("factor", [pn.pattern("H .* Pn"), pn.precedence("Pn", "Rs"), pn.at_most("Pn", 1)])
def test_a_misspelt_label_names_the_nearest(factor):
    with pytest.raises(pn.InputError, match=r"unknown label 'Pn'.*Pr"):
        pn.FactorGraph(propp.FUNCTIONS, [factor], 3)


def test_minimising_keeps_scores_and_drops_states():
    for labels, automaton in drawn_automata(60):
        small = automaton.minimize()
        assert small.n_states <= automaton.n_states
        assert scores_of(small, labels, 4) == scores_of(automaton, labels, 4)
    parity = pn.Automaton.from_step("ab", 0, lambda count, label: ((count + (label == "a")) % 6, count % 2))
    assert (parity.n_states, parity.minimize().n_states) == (6, 2)


def test_openfst_text_round_trips():
    for labels, automaton in drawn_automata(60):
        named = automaton.lift(dict(zip(labels, itertools.count())))
        again = pn.Automaton.from_openfst(named.to_openfst(), labels, weight=named.weight)
        assert scores_of(again, labels, 3) == scores_of(automaton, labels, 3)


@pytest.mark.parametrize("labels", [[0, 1, 2], [2, -1, 0], ["0", "1", "2"], [0, "a", "<eps>"], None])
def test_no_label_is_written_as_epsilon(labels):
    automaton = pn.Automaton([[1, 0, 0], [0, 1, 1]], [[1, 2, -INF], [3, 4, 5]], labels=labels)
    text = automaton.to_openfst()
    assert not {"0", "<eps>"} & {line.split()[2] for line in text.splitlines() if len(line.split()) > 2}
    for names in [labels] if labels else [range(3), "abc"]:
        assert scores_of(pn.Automaton.from_openfst(text, names), names, 3) == scores_of(automaton, names, 3)
    with pytest.raises(pn.InputError, match=r"line 1.*epsilon"):
        pn.Automaton.from_openfst("0 0 0 1.5\n0", [0, 1])


@pytest.mark.parametrize("rule", [pn.at_most(0, 1), pn.precedence(1, 2), pn.pattern("1 .* 0", 2, labels=range(4))])
def test_any_other_label_round_trips(rule):
    for labels in range(4), rule.labels:
        again = pn.Automaton.from_openfst(rule.to_openfst(), labels)
        assert scores_of(again, range(4), 3) == scores_of(rule, range(4), 3)


def test_a_tensor_that_requires_grad_is_sent_to_the_torch_layer():
    import torch

    scores = torch.zeros(2, 2, requires_grad=True)
    for make in pn.Unary, pn.Counts, lambda each: pn.Table([0, 1], each), lambda each: pn.Automaton([[0, 0]] * 2, each):
        with pytest.raises(pn.InputError, match=r"requires grad.*pn\.CRF"):
            make(scores)
        assert make(scores.detach()).n_labels == 2


def test_openfst_reads_our_text_and_we_read_its():
    fst = pytest.importorskip("pywrapfst")
    symbols = fst.SymbolTable()
    for name in ["<eps>", *propp.FUNCTIONS]:
        symbols.add_symbol(name)
    compiler = fst.Compiler(isymbols=symbols, acceptor=True)
    compiler.write(propp.rules().to_openfst())
    compiled = compiler.compile()
    assert compiled.num_states() == 43
    for acceptor in True, False:
        again = pn.Automaton.from_openfst(compiled.print(symbols, symbols, acceptor=acceptor), propp.FUNCTIONS)
        assert scores_of(again, propp.FUNCTIONS, 2) == pytest.approx(
            scores_of(propp.rules(), propp.FUNCTIONS, 2), abs=1e-4
        )


@seeded
@given(st.text("01 ab\n.-e", max_size=25))
def test_any_openfst_text_reads_or_is_refused_clearly(text):
    try:
        assert pn.Automaton.from_openfst(text, "ab").n_states >= 1
    except pn.InputError as error:
        assert "OpenFst text" in str(error)


def test_networkx_views():
    assert pn.precedence("a", "b").to_networkx().number_of_edges() == 5
    graph = pn.FactorGraph("ab", [pn.Unary(np.zeros((3, 2))), pn.at_most("a", 1)]).to_networkx()
    assert set(graph["at most 1 a"]) == {0, 1, 2}


def test_lifting_ignores_silent_labels():
    mapping = {"begin a": "a", "also a": "a", "begin b": "b", "none": None}
    random = np.random.default_rng(0)
    for coarse in (
        pn.Automaton(random.integers(3, size=(3, 2)), random.normal(size=(3, 2)), final=[0, 1, 2], labels="ab"),
        pn.Counts(random.normal(size=(2, 3)), labels="ba"),
        pn.Global(lambda labels: -labels.count("a") * len(labels), 0.0),
        pn.pattern("a a", penalty=1),
    ):

        def meant(labels, coarse=coarse):
            kept = [mapping[label] for label in labels if mapping[label]]
            return pn.FactorGraph("ab", [coarse], len(kept)).score(kept)

        check_factor(coarse.lift(mapping), mapping, meant)


def test_named_tables_are_aligned_by_name():
    unary = pn.Unary([[1, 2], [3, 4]], labels="ba")
    edges = pn.Pairwise([[[10, 20], [30, 40]]], labels="ba")
    assert pn.FactorGraph("ab", [unary, edges]).score(["a", "b"]) == 2 + 3 + 30


def test_the_rules():
    rules, labels = propp.rules(), propp.FUNCTIONS
    assert rules.n_states == 43
    assert np.exp(rules.weights).sum(axis=1) == pytest.approx(1)
    chain = pn.MarkovChain().fit([None], [["A"]], labels).factor()
    assert pn.FactorGraph(labels, [chain, rules], 3).compile().n_states == 819

    def allowed(text):
        return pn.FactorGraph(labels, [propp.rules(pseudocount=0)]).score(text.split()) > -INF

    assert all(map(allowed, ["alpha A depart H I K return Pr Rs W", "a W"]))
    assert not any(map(allowed, ["B", "A A", "A K H", "A return", "A Rs", "A depart Pr return"]))
    check_factor(rules)


def test_a_decorated_function():
    @pn.global_factor(upper_bound=0.0)
    def ends_well(labels):
        return 0.0 if labels[-1:] == ["b"] else -3.0

    graph = pn.FactorGraph("ab", [pn.Unary([[1, 0], [1, 0]]), ends_well])
    assert graph.decode().labels == ["a", "b"]
    assert list(graph.explain().columns) == ["unary", "ends_well"]


def test_tables_cannot_change_after_their_check():
    targets = np.zeros((1, 2), int)
    automaton = pn.Automaton(targets, np.zeros((1, 2)))
    targets[0, 0] = 99
    for each in automaton, pickle.loads(pickle.dumps(automaton)):
        assert each.next_state.max() == 0
        with pytest.raises(ValueError, match="read-only"):
            each.next_state[0, 0] = 99


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pn.Unary([[0, np.nan]]), r"NaN at index \[0, 1\]"),
        (lambda: pn.Unary([[INF, 0]]), r"\+inf"),
        (lambda: pn.Unary([0, 1]), "positions × labels"),
        (lambda: pn.Unary([[0, 1], [2]]), "expected numbers"),
        (lambda: pn.Unary([[0]], weight=-1), "not negative"),
        (lambda: pn.Pairwise(np.zeros((1, 2, 3))), "shape"),
        (lambda: pn.Counts([[]]), "counts from 0"),
        (lambda: pn.Automaton([[1]], [[0]]), r"next_state\[0, 0\] is 1"),
        (lambda: pn.Automaton([[-1]], [[0]]), "is -1"),
        (lambda: pn.Automaton([[0.5], [0]], [[0], [0]]), "is 0.5"),
        (lambda: pn.Automaton([[0]], [[0]], start=1), "start"),
        (lambda: pn.Automaton([[0]], [[0]], final=[0, 0]), "final"),
        (lambda: pn.Automaton.from_step("a", 0, lambda state, label: 1), "next state, log score"),
        (lambda: pn.Automaton.from_step("a", 0, lambda state, label: (state + 1, 0)), "past the limit"),
        (lambda: pn.FactorGraph("ab", [pn.Unary([[0]])]), "1 labels, not for 2"),
        (lambda: pn.FactorGraph("aa", [], 1), "more than once"),
        (lambda: pn.FactorGraph("a", [pn.Unary([[0]]), pn.Unary([[0], [0]])]), "2 positions"),
        (lambda: pn.FactorGraph("a", [pn.at_most("a", 1)]).decode(), "length="),
        (lambda: pn.FactorGraph("a", [pn.KNN()], 1), "ProductOfExperts"),
        (lambda: pn.FactorGraph("a", [], 1).score(["b"]), "position 0: unknown label 'b'"),
        (lambda: pn.FactorGraph("a", [], 1).given({3: "a"}), "position 3"),
        (lambda: pn.FactorGraph("a", [], 1).decode("vitterbi"), "nearest: viterbi"),
        (lambda: pn.FactorGraph("a", [], 1).decode("beam", widht=3), "nearest: width"),
        (lambda: pn.FactorGraph("a", [], 1).decode("beam", width=0), "width"),
        (lambda: pn.FactorGraph("a", [], 1).decode("beam", width=10**9), "BEAM_WIDTH"),
        (lambda: pn.FactorGraph("a", [], 1).top_k(10**9), "TOP_K"),
        (lambda: pn.FactorGraph("ab", [], 99).decode("enumerate"), "ENUMERATION"),
        (lambda: pn.FactorGraph("a", [], 10**9), "STORY_LENGTH"),
        (lambda: pn.FactorGraph(range(10**5), [], 1), "LABELS"),
        (lambda: pn.FactorGraph("a", [], 1).decode(lambda lattice: lattice.result([7])), "from 0 to 0"),
        (lambda: pn.FactorGraph("a", [pn.Global(lambda labels: np.nan)], 1).decode(), "returned nan"),
        (lambda: pn.FactorGraph("a", [pn.Global(lambda labels: 1.0, 0.0)], 1).decode(), "above its upper_bound"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(pn.InputError, match=message):
        make()
