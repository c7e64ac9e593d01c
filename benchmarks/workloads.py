"""Every public operation, on drawn or bundled input of a given size.

A Python workload takes a size and returns the call to time. A command's workload returns its arguments. Both may write
files in the current folder.
"""

import io
import itertools
import sys
import textwrap
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

import pgm_narr as pn
from pgm_narr.io.tables import save_records

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from clause_corpus import write_corpus

random = np.random.default_rng(0)
_sentences_used = itertools.count()
PYTHON, COMMANDS = {}, {}  # name -> (what the size counts, the smallest size, workload)


def add(table, unit, smallest, **workloads):
    table.update({name.replace("_", " "): (unit, smallest, work) for name, work in workloads.items()})


def rows(length):
    """Noisy features of a story that goes through Propp's functions once in every 12 segments."""
    path = np.sort(random.integers(34, size=(length // 12 + 1, 12))).ravel()[:length]
    centres = np.random.default_rng(1).normal(size=(34, 10))
    return centres[path] + random.normal(size=(length, 10)), [pn.propp.FUNCTIONS[each] for each in path]


def stories(count):
    return tuple(zip(*(rows(12) for _ in range(count)), strict=True))


def product(counts=True, **options):
    experts = [pn.KNN(), pn.MarkovChain(), pn.propp.rules(), *([pn.Cardinality()] if counts else [])]
    return pn.ProductOfExperts(pn.propp.FUNCTIONS, experts, **options)


@cache
def fitted(counts=True):
    return product(counts).fit(*stories(30))


def query(name, *arguments, counts=True, **options):
    return lambda size: partial(getattr(fitted(counts).compile(rows(size)[0]), name), *arguments, **options)


def skip_chain(size):
    """A story with the chain and the rules, and tables that reward equal labels five positions apart."""
    starts = np.linspace(0, size - 6, size // 10).astype(int)
    tables = [pn.Table([start, start + 5], np.eye(34), name=f"link {start}") for start in starts.tolist()]
    return fitted(False).compile(rows(size)[0]).with_factors(*tables)


def with_tables(name, *arguments):
    return lambda size: partial(getattr(skip_chain(size), name), *arguments)


def on_a_chain(size):
    graph = fitted(False).compile(rows(size)[0])
    return partial(pn.FactorGraph(graph.labels, graph.factors[:2]).decode, "ilp")


def once_each(size):
    labels = range(size + 10)
    graph = pn.FactorGraph(labels, [pn.Unary(random.normal(size=(size, len(labels))))])
    return lambda: graph.with_factors(*(pn.at_most(label, 1) for label in labels)).decode()


def batch(name, counts):
    return lambda size: partial(getattr(fitted(counts), name), stories(size)[0])


def save_and_load(size):
    model = product().fit(*stories(size))
    return lambda: (model.save("model.pgm"), pn.load("model.pgm"))


def em(size):
    from pomegranate.distributions import Normal

    experts = [pn.Distributions(Normal(covariance_type="diag")), pn.MarkovChain()]
    return partial(pn.ProductOfExperts(pn.propp.FUNCTIONS, experts).fit, stories(size)[0])


def crf_step(size):
    import torch

    crf = pn.CRF(pn.propp.FUNCTIONS, [pn.propp.rules()])
    scores, (y, mask) = torch.randn(size, 12, 34, requires_grad=True), crf.encode(stories(size)[1])
    return lambda: crf.loss(scores, y, mask).backward()


def crf_decode(size):
    import torch

    return partial(pn.CRF(pn.propp.FUNCTIONS, [pn.propp.rules()]).decode, torch.randn(size, 12, 34))


def network_rows(count):
    values = random.integers(4, size=(count, 8)).cumsum(axis=1) // 3 % 4
    return [dict(zip("abcdefgh", row, strict=True)) for row in values.tolist()]


def picture(draw):
    def workload(size):
        graph = fitted(False).compile(rows(size)[0])
        return lambda: draw(graph).figure.savefig(io.BytesIO(), format="png")

    return workload


add(PYTHON, "segments", 10, viterbi=query("decode", "viterbi", counts=False), default_decoder=query("decode"))
add(PYTHON, "segments", 10, **{name: query("decode", name) for name in ("beam", "greedy", "dual", "bp")})
add(PYTHON, "segments", 2, gibbs=query("decode", "gibbs"), mbr=query("decode", "mbr"))
add(PYTHON, "segments", 10, astar=query("decode", "astar", counts=False), top_10=query("top_k", 10, counts=False))
add(PYTHON, "segments", 1, ilp=on_a_chain)
add(PYTHON, "segments", 10, posterior=query("posterior", counts=False), sample_100=query("sample", 100, counts=False))
add(PYTHON, "segments", 3, posterior_with_counts=query("posterior"))
add(
    PYTHON,
    "segments",
    10,
    decode_with_tables=with_tables("decode"),
    posterior_with_tables=with_tables("posterior"),
    posterior_by_bp=with_tables("posterior", "bp"),
    posterior_by_mean_field=with_tables("posterior", "mean_field"),
    posterior_by_gibbs=with_tables("posterior", "gibbs"),
)
add(PYTHON, "segments", 2, each_label_at_most_once=once_each)
add(PYTHON, "segments", 10, explain=query("explain", counts=False))
add(PYTHON, "segments", 10, plot_lattice=picture(lambda graph: pn.plot.lattice(graph)))
add(PYTHON, "labels in it", 3, pattern=lambda size: partial(pn.pattern, " .* ".join(["H", "I", "K"] * (size // 3))))
add(
    PYTHON,
    "stories",
    10,
    fit=lambda size: partial(product().fit, *stories(size)),
    fit_with_learned_weights=lambda size: partial(product(learn_weights=True).fit, *stories(size)),
    fit_by_em=em,
    crf_loss_and_backward=crf_step,
    crf_decode=crf_decode,
    predict=batch("predict", True),
    predict_without_counts=batch("predict", False),
    predict_marginals_without_counts=batch("predict_marginals", False),
    save_and_load=save_and_load,
)
add(PYTHON, "stories", 3, compare=lambda size: partial(pn.compare, list(map(fitted().compile, stories(size)[0]))))
add(
    PYTHON,
    "rows",
    1000,
    bayesian_network_fit=lambda size: partial(
        pn.bayesnet.BayesianNetwork([*zip("abcdefg", "bcdefgh", strict=True)]).fit, network_rows(size)
    ),
)


def feature_records(count):
    return [
        {"story": number, "label": label} | {f"x{column}": value for column, value in enumerate(row.round(4).tolist())}
        for number, story in enumerate(zip(*stories(count), strict=True))
        for row, label in zip(*story, strict=True)
    ]


def table(count, suffix=".csv"):
    """A file of stories with features."""
    save_records(feature_records(count), f"stories-{count}{suffix}")
    return f"stories-{count}{suffix}"


@cache
def _bundled():
    tales = pn.datasets.tales()
    return tales, [tale.text[start:end] for tale in tales for start, end in pn.text.split_sentences(tale.text)]


def prose(sentences):
    """Never the same sentences twice, since encoders cache what they have seen."""
    return " ".join(_bundled()[1][next(_sentences_used) % len(_bundled()[1])] for _ in range(sentences))


def tales(count):
    """Labelled whole tales: the bundled ones, over and over."""
    chosen = itertools.islice(itertools.cycle(_bundled()[0]), count)
    return [replace(tale, id=f"Tale {number + 1}") for number, tale in enumerate(chosen)]


def labelled_file(count, suffix):
    pn.tagging.write(tales(count), f"tales-{count}{suffix}", pn.propp.SCHEME)
    return f"tales-{count}{suffix}"


def read_book(size):
    Path("book.txt").write_text(
        "\n\n\n\n".join(f"{tale.id.upper()}\n\n{textwrap.fill(tale.text)}" for tale in tales(size)), encoding="utf-8"
    )

    def read():
        text = pn.text.read_text("book.txt")
        return [pn.text.read_sentences(text, tale.start, tale.end) for tale in pn.text.find_tales(text)]

    return read


def collection_page(size):
    stories = tales(size)
    return lambda: pn.plot.page(pn.tagging.Collection(stories, pn.propp.SCHEME))


def agreement(size):
    first = tales(size)
    second = [replace(tale, segments=tale.segments[1:]) for tale in first]
    return lambda: pn.tagging.agree(first, second).scores()


def text_stories(count):
    return [
        pn.propp.Story(str(number), [pn.propp.Segment(prose(1), label) for label in rows(5)[1]])
        for number in range(count)
    ]


def documents(count):
    return write_corpus(Path(), f"toy-{count}", documents=count, seed=int(random.integers(10**6)))


def links(count):
    return pn.relations.read(documents(count), "sdrt8")


def annotating(make):
    return lambda size: partial(make().annotate, prose(size))


add(
    PYTHON,
    "stories",
    30,
    write_csv=lambda size: partial(save_records, feature_records(size), "written.csv"),
    write_xlsx=lambda size: partial(save_records, feature_records(size), "written.xlsx"),
    read_csv=lambda size: partial(pn.propp.read, table(size)),
    read_xlsx=lambda size: partial(pn.propp.read, table(size, ".xlsx")),
)
add(
    PYTHON,
    "tales",
    4,
    read_a_book=read_book,
    write_sentences_to_xlsx=lambda size: partial(pn.tagging.write, tales(size), "written.xlsx"),
    read_sentences_from_xlsx=lambda size: partial(pn.propp.read, labelled_file(size, ".xlsx")),
    collection_page=collection_page,
    agreement=agreement,
)
add(
    PYTHON,
    "stories",
    5,
    thesis_evaluate=lambda size: partial(pn.propp.evaluate, pn.propp.Tagger.thesis(), pn.propp.read(table(size)), 5),
)
add(
    PYTHON,
    "sentences",
    10,
    annotate=annotating(lambda: pn.propp.Tagger.pretrained()),
    annotate_fast=annotating(lambda: pn.propp.Tagger.pretrained("fast")),
    relations_annotate_fast=annotating(lambda: pn.relations.Network.pretrained("fast")),
    html_page=lambda size: partial(pn.plot.page, pn.propp.Tagger.pretrained("fast").annotate(prose(size))),
)
add(PYTHON, "sentences", 2, relations_annotate=annotating(lambda: pn.relations.Network.pretrained()))
add(
    PYTHON,
    "stories",
    2,
    fast_tagger_fit=lambda size: partial(pn.propp.Tagger.fast().fit, text_stories(size)),
    fast_tagger_predict=lambda size: partial(pn.propp.Tagger.pretrained("fast").predict, text_stories(size)),
)
add(
    PYTHON,
    "documents",
    6,
    relations_read=lambda size: partial(pn.relations.read, documents(size), "sdrt8"),
    fast_network_fit=lambda size: partial(pn.relations.Network.fast().fit, links(size)),
    fast_network_predict=lambda size: partial(pn.relations.Network.pretrained("fast").predict, links(size)),
)


def text_file(sentences):
    Path(f"tale-{sentences}.txt").write_text(prose(sentences), encoding="utf-8")
    return f"tale-{sentences}.txt"


def thesis_model():
    pn.propp.Tagger.thesis(decoder="exact").fit(pn.propp.read(table(30))).save("thesis.pgm")
    return "thesis.pgm"


add(
    COMMANDS,
    "sentences",
    10,
    tag=lambda size: ["tag", text_file(size)],
    tag_fast=lambda size: ["tag", text_file(size), "--preset", "fast"],
)
add(COMMANDS, "sentences", 2, relations_tag=lambda size: ["relations", "tag", text_file(size)])
add(
    COMMANDS,
    "tales",
    4,
    collection=lambda size: ["collection", labelled_file(size, ".csv"), "--output", "collection.html"],
    agree=lambda size: ["agree", *[labelled_file(size, ".csv")] * 2],
)
add(
    COMMANDS,
    "stories",
    5,
    tag_a_table=lambda size: ["tag", table(size), "--model", thesis_model()],
    train=lambda size: ["train", table(size), "--output", "trained.pgm"],
    evaluate=lambda size: ["evaluate", table(size), "--folds", "5"],
    compare=lambda size: ["compare", table(size), "--model", thesis_model()],
)
add(
    COMMANDS,
    "documents",
    4,
    relations_train=lambda size: ["relations", "train", documents(size), "--preset", "fast", "-o", "net.pgm"],
    relations_evaluate=lambda size: ["relations", "evaluate", documents(size), "--preset", "fast", "--folds", "2"],
)
