"""The text tagger beside CRFsuite, and its speed.

    python benchmarks/tagging.py crf DATA/propplearner
    python benchmarks/tagging.py speed BOOK.txt [--preset fast] [--share 0.25]

`crf` leaves one tale out, as `pgm-narr evaluate` does. `speed` gives CPU seconds on one thread.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np
from pgm_narr.propp.phrases import Tale

from pgm_narr import propp
from pgm_narr.io.files import read_decoded
from pgm_narr.text import encoder
from pgm_narr.text.sentences import split_sentences, split_words


def crf_features(text, focus, position):
    words = {
        f"{kind}={part[start:end].lower()[:length]}": 1.0
        for name, part in (("text", text), ("focus", focus))
        for start, end in split_words(part)
        for kind, length in ((name, None), (f"{name} stem", 4))
    }
    return words | {"bias": 1.0, f"fifth={int(position * 5)}": 1.0, f"tenth={int(position * 10)}": 1.0}


class Crf:
    """CRFsuite on the words of the text and focus, their first four letters, and the position."""

    def fit(self, stories):
        from sklearn_crfsuite import CRF

        stories = list(stories)
        self.model = CRF(c2=0.1, max_iterations=100, all_possible_transitions=True)
        self.model.fit([self.rows(story) for story in stories], [self.labels(story) for story in stories])
        self.functions_per_tale = round(np.mean([len(story.segments) for story in stories]))
        return self

    def rows(self, story):
        return [crf_features(each.text, each.focus, each.position) for each in story.segments]

    def labels(self, story):
        return story.labels

    def predict(self, stories):
        return [self.model.predict_single(self.rows(story)) for story in stories]


class SentenceCrf(Crf):
    """One label to a sentence. Its best path finds next to nothing, so it reports a tale's worth of top marginals."""

    def rows(self, story):
        return [crf_features(story.text[start:end], "", start / len(story.text)) for start, end in self.cut(story.text)]

    def cut(self, text):
        return Tale.whole(text).sentences

    def labels(self, story):
        marks = [(start, each.label) for each in story.segments for start, _ in each.marks + each.repeats]
        return [next((label for at, label in marks if start <= at < end), "-") for start, end in self.cut(story.text)]

    def annotate(self, text):
        marginals = self.model.predict_marginals_single(self.rows(propp.Story("", [], text=text)))
        best = {}
        for (start, end), chances in zip(self.cut(text), marginals, strict=True):
            for label, chance in chances.items():
                if label != "-" and (label not in best or chance > best[label].probability):
                    best[label] = propp.Span(start, end, start, label, chance, {}, text[start:end])
        return sorted(best.values(), key=lambda span: -span.probability)[: self.functions_per_tale]


def crf(arguments):
    stories = propp.read(arguments.path)
    print("CRFsuite, given segments:", propp.evaluate(Crf(), stories))
    found = propp.evaluate_spans(SentenceCrf(), stories)
    print("CRFsuite, whole tales:", found, found.summary())


def speed(arguments):
    import torch

    torch.set_num_threads(1)
    tagger, text = propp.Tagger.pretrained(arguments.preset), read_decoded(arguments.path)
    text = text[: round(arguments.share * len(text))]
    tagger.annotate("A fox stole the hen, and ran.")
    encoding, run = [], encoder._Network._run

    def timed(network, texts):
        started = time.process_time()
        tokens = run(network, texts)
        encoding.append(time.process_time() - started)
        return tokens

    def reporting(tales):
        for number, tale in enumerate(tales, 1):
            yield tale
            sentences.extend(tale)
            if number in np.ceil(np.array([0.25, 0.5, 1]) * len(tales)):
                seconds, words = time.process_time() - started, len(split_words(text, 0, tale[-1][1]))
                print(
                    f"{number} tales, {len(sentences):,} sentences, {words:,} words: {seconds:.1f} s; "
                    f"{1000 * seconds / len(sentences):.1f} ms a sentence, "
                    f"{1000 * (seconds - sum(encoding)) / len(sentences):.2f} ms without the encoders"
                )

    encoder._Network._run = timed
    sentences, started = [], time.process_time()
    spans = tagger.annotate(text, progress=reporting)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{len(spans):,} spans in {len(split_sentences(text)):,} sentences; peak memory {megabytes:,.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["crf", "speed"])
    parser.add_argument("path", type=Path)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--share", type=float, default=1.0, help="how much of the text to tag")
    chosen = parser.parse_args()
    {"crf": crf, "speed": speed}[chosen.job](chosen)
