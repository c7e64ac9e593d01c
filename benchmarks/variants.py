"""How highly alignment ranks a tale's variant among the labelled book tales, beside TF-IDF and chance.

python benchmarks/variants.py [--preset fast] [--split dev] [--paired-only]

The pairs in variants.tsv were listed from the tales' titles. The alignment was chosen on the `dev` pairs.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

from pgm_narr import evaluation, propp
from pgm_narr.tagging import Collection
from pgm_narr.tagging.formats.annotations import stories_of
from pgm_narr.tagging.scoring import SpanEvaluation


def ranks(similarity: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Pairs × 2: the rank of each tale's partner among all other tales. Ties share their mean rank."""
    similarity = similarity.copy()
    np.fill_diagonal(similarity, -np.inf)
    rows, partner = similarity[pairs], similarity[pairs, pairs[:, ::-1]][..., None]
    return (rows > partner).sum(axis=2) + ((rows == partner).sum(axis=2) + 1) / 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", help="Also tag every tale with this pretrained tagger, which takes minutes.")
    parser.add_argument("--split", choices=["test", "dev"], default="test")
    parser.add_argument("--paired-only", action="store_true", help="Rank among the paired tales alone.")
    options = parser.parse_args()
    with Path(__file__).with_suffix(".tsv").open(encoding="utf-8") as stream:
        listed = [row for row in csv.DictReader(stream, delimiter="\t") if row["split"] == options.split]
    paired = {row[side] for row in listed for side in ("first", "second")}
    train, dev = (
        [tale for tale in propp.labelled_tales(split) if tale.id in paired or not options.paired_only]
        for split in ("train", "dev")
    )
    tales = train + dev
    index = {tale.id: number for number, tale in enumerate(tales)}
    pairs = np.array([[index[row["first"]], index[row["second"]]] for row in listed])

    labelled = Collection(tales, propp.SCHEME)
    methods = {"alignment of the labels": labelled.similarity().to_numpy()}
    methods["counts of the labels"] = cosine_similarity(labelled.counts())
    if options.preset:
        tagger = propp.Tagger.pretrained(options.preset)
        found = [tagger.annotate(tale.text, one_tale=True) for tale in tales]
        tagged = [stories_of(annotation)[0] for annotation in found]
        for name, part in ("that it learned from", slice(len(train))), ("held out", slice(len(train), None)):
            if tales[part]:
                print(f"F1 on the {len(tales[part])} tales {name}: {SpanEvaluation(tales[part], found[part]).f1}")
        methods[f"alignment of {options.preset} tagging"] = Collection(tagged, propp.SCHEME).similarity().to_numpy()
    words = TfidfVectorizer(sublinear_tf=True, stop_words="english").fit_transform(tale.text for tale in tales)
    methods["TF-IDF of the words"] = cosine_similarity(words)

    others = len(tales) - 1
    print(f"{len(pairs)} pairs, each way round, among {others} other tales")
    print("| Method | Median rank | Partner is first | Partner is in the first 10 |\n|---|---|---|---|")
    for name, similarity in methods.items():
        ranked = ranks(similarity, pairs)
        shares = (evaluation.ratio((ranked <= most).sum(axis=1), np.full(len(pairs), 2)) for most in (1, 10))
        print(f"| {name} | {np.median(ranked):.0f} | {' | '.join(map(str, shares))} |")
    print(f"| chance | {(others + 1) / 2:.0f} | {1 / others:.3f} | {10 / others:.3f} |")


if __name__ == "__main__":
    main()
