"""CRFsuite as a tagger of given segments, and of whole tales."""

import numpy as np

from pgm_narr import propp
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
        self.model = CRF(c2=0.1, max_iterations=40, min_freq=2)
        self.model.fit([self.rows(story) for story in stories], [self.labels(story) for story in stories])
        self.rate = np.mean([len(story.segments) / len(story.text) for story in stories])
        return self

    def rows(self, story):
        return [crf_features(each.text, each.focus, each.position) for each in story.segments]

    def labels(self, story):
        return story.labels

    def predict(self, stories):
        return [self.model.predict_single(self.rows(story)) for story in stories]


class SentenceCrf(Crf):
    """One label to a sentence. Its best path finds next to nothing, so it reports the highest marginals."""

    def rows(self, story):
        return [crf_features(story.text[start:end], "", start / len(story.text)) for start, end in self.cut(story.text)]

    def cut(self, text):
        return split_sentences(text)

    def labels(self, story):
        marks = [(start, each.label) for each in story.segments for start, _ in each.marks + each.repeats]
        return [next((label for at, label in marks if start <= at < end), "-") for start, end in self.cut(story.text)]

    def annotate(self, text, **_):
        marginals = self.model.predict_marginals_single(self.rows(propp.Story("", [], text=text)))
        spans = [
            propp.Span(start, end, start, label, chance, {}, "")
            for (start, end), chances in zip(self.cut(text), marginals, strict=True)
            for label, chance in chances.items()
            if label != "-"
        ]
        return sorted(spans, key=lambda span: -span.probability)[: round(self.rate * len(text))]
