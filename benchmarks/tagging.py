"""The text tagger's accuracy and speed. DATA holds `tales/`, and for some jobs `propplearner/`.

python benchmarks/tagging.py dev DATA [--preset fast]      ablations and calibration on the books' dev tales
python benchmarks/tagging.py bundled DATA                  the bundled writer who was held out
python benchmarks/tagging.py crf DATA                      CRFsuite, trained on the same tales
python benchmarks/tagging.py retyped DATA                  how many functions survive a change of typography
python benchmarks/tagging.py translated DATA --preset multilingual
python benchmarks/tagging.py corrected DATA                correct five dev tales in a workbook, and fit again
python benchmarks/tagging.py speed DATA [--release CLONE]  on one thread, beside a clone of another release
python benchmarks/tagging.py book DATA                     the time and memory of a whole book
"""

import argparse
import csv
import os
import re
import resource
import subprocess
import sys
import tempfile
import textwrap
import time
from bisect import bisect_right
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from tagging_peers import Crf, SentenceCrf

import pgm_narr as pn
from pgm_narr import propp
from pgm_narr.tagging.scoring import SpanEvaluation, evaluate_fitted, evaluate_fitted_spans

ABLATIONS = {
    "as it comes": {},
    "without markov": {"without": ["markov"]},
    "with knn": {"using": ["knn"]},
    "with rules": {"using": ["rules"]},
    "with cardinality": {"using": ["cardinality"]},
    "the best sequence": {"decoder": "auto"},
}


def books(arguments, split="dev"):
    return propp.labelled_tales(split, arguments.data / "tales")


def without_focus(story):
    return replace(story, segments=[replace(each, focus="", position=None) for each in story.segments])


def keep_encodings():
    """These jobs tag the same tales many times over."""
    from pgm_narr.tagging.emission import running

    running._encoded = running._kept


def described(found):
    summary = found.summary()
    return f"F1 {found.f1}, precision {summary['precision']:.3f}, recall {summary['recall']:.3f}"


def dev(arguments):
    keep_encodings()
    tales = books(arguments)
    for name, params in list(ABLATIONS.items())[: None if arguments.preset == "default" else 1]:
        tagger = propp.Tagger.pretrained(arguments.preset, **params)
        found = evaluate_fitted_spans(tagger, tales)
        print(f"{name}: {described(found)}; segments {evaluate_fitted(tagger, tales)}", flush=True)
        if not params:
            calibration(found)
            moves(found)


def calibration(found):
    chances = np.array([span.probability for spans in found.spans for span in spans])
    right, bands = np.concatenate(found.right), (chances * 5).astype(int).clip(max=4)
    rows = [(chances[bands == each].mean(), right[bands == each].mean(), sum(bands == each)) for each in set(bands)]
    print("  probability, share right, count:", *(f"{said:.2f} {was:.2f} {count};" for said, was, count in rows))
    print(f"  mean gap {sum(abs(said - was) * count for said, was, count in rows) / len(right):.3f}")


def moves(found):
    later = [span.move > 1 for spans in found.spans for span in spans]
    gold = [each.move > 0 for story in found.stories for each in story.segments]
    print(f"  in a later move: {np.mean(later):.2f} of the spans, {np.mean(gold):.2f} of the labels")
    for name, wanted in (("first", False), ("later", True)):
        part = [replace(each, segments=[s for s in each.segments if (s.move > 0) == wanted]) for each in found.stories]
        print(f"  recall in {name} moves: {SpanEvaluation(part, found.spans).summary()['recall']:.3f}")


def bundled(arguments):
    tagger, tales = propp.Tagger.pretrained(arguments.preset), propp.bundled_tales()[-36:]
    print("given segments with no focus:", evaluate_fitted(tagger, map(without_focus, tales)))
    print("whole tales:", described(evaluate_fitted_spans(tagger, tales)))


def crf(arguments):
    train = books(arguments, "train")
    segments, sentences = Crf().fit(train), SentenceCrf().fit(train)
    for name, tales in (("dev", books(arguments)), ("ProppLearner", propp.read(arguments.data / "propplearner"))):
        print(f"{name}: {described(evaluate_fitted_spans(sentences, tales))}; {evaluate_fitted(segments, tales)}")


def with_caption(text):
    middle = text.index(" ", len(text) // 2)
    return f"{text[:middle]}\n\n[Illustration: THE OLD WOMAN AT HER DOOR]\n\n{text[middle + 1 :]}"


def retyped(arguments):
    keep_encodings()
    forms = {
        "a sentence to a paragraph": lambda text: re.sub(r'(?<=[.!?])("?) (?=["A-Z])', "\\1\n\n", text),
        "double spacing": lambda text: "\n\n".join(textwrap.wrap(text, 72, break_on_hyphens=False)),
        "single quotes": lambda text: text.replace('"', "'"),
        "curly single quotes": lambda text: re.sub(r"(^|\s)’(?=\w)", r"\1‘", re.sub("[\"']", "’", text)),
        "a caption in the middle": with_caption,
        "footnote marks": lambda text: re.sub(r"\.(?= )", lambda stop: f".[{stop.start() % 90 + 1}]", text),
    }
    tagger = propp.Tagger.pretrained(arguments.preset)

    def functions(text):
        """Each span's label, and the count of letters before its anchor."""
        spans = tagger.annotate(text)
        before = (re.sub(r"\[.*?\]", "", text[: span.anchor]) for span in spans)
        return Counter(zip(spans.labels, (sum(map(str.isalpha, each)) for each in before), strict=True))

    texts = [story.text for story in propp.read(arguments.data / "propplearner")]
    plain = list(map(functions, texts))
    for name, form in forms.items():
        kept = sum((functions(form(text)) & own).total() for text, own in zip(texts, plain, strict=True))
        print(f"{name}: {kept} of {sum(each.total() for each in plain)} kept", flush=True)


def translated(arguments):
    """Each span is carried back to its English sentence, and scored there."""
    with Path(__file__).with_name("translated_tales.tsv").open(encoding="utf-8") as lines:
        rows = list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
    tagger = propp.Tagger.pretrained(arguments.preset)
    tales = [each for each in books(arguments) if each.id in {row["tale"] for row in rows}]
    print("English:", described(evaluate_fitted_spans(tagger, tales)))
    for language in ("Russian", "German"):
        found = []
        for tale in tales:
            own = [row for row in rows if row["tale"] == tale.id]
            ends = np.cumsum([len(row[language]) + 1 for row in own])
            spans = tagger.annotate(" ".join(row[language] for row in own), one_tale=True)
            found.append(
                [replace(each, anchor=int(own[bisect_right(ends, each.anchor)]["start"]) + 1) for each in spans]
            )
        print(f"{language}:", described(SpanEvaluation(tales, found)))


def corrected(arguments):
    keep_encodings()
    tales = books(arguments)
    own, others = tales[::5], [each for number, each in enumerate(tales) if number % 5]
    before = propp.Tagger.pretrained(arguments.preset)
    with tempfile.TemporaryDirectory() as folder:
        pn.tagging.write(own, Path(folder) / "corrected.xlsx", propp.SCHEME)
        corrections = propp.read(Path(folder) / "corrected.xlsx")
    started = time.process_time()
    after = propp.Tagger(preset=arguments.preset).fit(corrections)
    print(f"fit: {time.process_time() - started:.0f} s")
    for name, tagger in (("before", before), ("after", after)):
        print(f"{name}, the five: {described(evaluate_fitted_spans(tagger, own))}")
        print(f"{name}, the others: {described(evaluate_fitted_spans(tagger, others))}")
    kept = SpanEvaluation(own, [before.annotate(each.text, given=corrections, one_tale=True) for each in own])
    print(f"given, the five: recall {kept.summary()['recall']:.3f}")


WARM = """
import sys, time
from pgm_narr import propp
tagger = propp.Tagger.pretrained(sys.argv[1])
warm_up, text = (open(path, encoding="utf-8").read() for path in sys.argv[2:])
tagger.annotate(warm_up)
started = time.perf_counter()
tagger.annotate(text)
print(time.perf_counter() - started)
"""


def speed(arguments):
    first, second, *_ = (each.text for each in books(arguments)[2:])
    sentences = pn.text.split_sentences(second)[:100]
    runs = [(Path(pn.__file__).parents[1], preset) for preset in ("default", "fast", "multilingual")]
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder) / name for name in ("warm.txt", "tale.txt")]
        for path, text in zip(files, (first[:2000], second[: sentences[-1][1]]), strict=True):
            path.write_text(text, encoding="utf-8")
        for root, preset in [*([(arguments.release, "default")] if arguments.release else []), *runs]:
            settings = os.environ | {"PYTHONPATH": str(root), "OMP_NUM_THREADS": "1"}
            options = {"env": settings, "cwd": folder, "check": True, "capture_output": True}
            warm = float(subprocess.run([sys.executable, "-c", WARM, preset, *files], **options).stdout)
            started = time.perf_counter()
            subprocess.run([sys.executable, "-m", "pgm_narr.cli", "tag", files[1], "--preset", preset], **options)
            whole = time.perf_counter() - started
            print(f"{root.name}, {preset}: {1000 * warm / len(sentences):.2f} ms a sentence; the command {whole:.1f} s")


def book(arguments):
    tagger, text = (
        propp.Tagger.pretrained(arguments.preset),
        pn.text.read_text(arguments.data / "tales" / "62509-0.txt"),
    )
    started = time.process_time()
    spans = tagger.annotate(text)
    print(
        f"{len(spans.tales)} tales, {sum(len(each.sentences) for each in spans.tales):,} sentences, "
        f"{len(spans):,} spans ({sum(each.move > 1 for each in spans)} in later moves): "
        f"{time.process_time() - started:.0f} s, "
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB at the peak"
    )


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (dev, bundled, crf, retyped, translated, corrected, speed, book)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("data", type=Path)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--release", type=Path)
    chosen = parser.parse_args()
    jobs[chosen.job](chosen)
