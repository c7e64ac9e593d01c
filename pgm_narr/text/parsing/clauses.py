"""Split parsed English into clauses, as discourse corpora cut them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from pgm_narr.core.estimator import Estimator
from pgm_narr.core.parallel import batches
from pgm_narr.text.encoder import Encoder
from pgm_narr.text.parsing.cues import CueModel, Cues
from pgm_narr.text.parsing.perceptron import VectorModel
from pgm_narr.text.parsing.word_vectors import word_vectors
from pgm_narr.text.parsing.words import LIST_ITEM, Parse, Word

_INSIDE, _BEGINS, _RESUMES = range(3)
_WORDS_AT_ONCE = 8192
_OUTSIDE = Word("", "", "", "", -1, "", 0, 0, -1, -1)


class Piece(NamedTuple):
    """A run of words. If it carries on an interrupted clause, `resumes` is the number of that clause's last piece."""

    words: range
    resumes: int | None
    probability: float


class ClauseSplitter(Estimator, saved_as="text.ClauseSplitter"):
    """Decides for each word whether a clause begins or resumes there, from the parse and, if given, word vectors."""

    def __init__(self, encoder: Encoder | None = None, seed: int = 0) -> None:
        self.encoder = encoder
        self.seed = seed

    def fit(
        self,
        parses: Sequence[Parse],
        clauses: Sequence[Sequence[Sequence[int]]],
        vectors: Iterable[np.ndarray] | None = None,
    ) -> Self:
        """`clauses` has, for each parse, the words of each clause. `vectors` save encoding the parses again."""
        labels = np.concatenate([word_labels(parse, units) for parse, units in zip(parses, clauses, strict=True)])
        cues = Cues.of(_word_cues(parse, index) for parse in parses for index in range(len(parse.words)))
        self.cue_model_ = CueModel(C=0.3).fit(cues, labels, 3)
        self.encoder_ = self.encoder.pinned() if self.encoder else None
        self.vector_model_ = None
        if self.encoder_:
            vectors = vectors or (word_vectors(self.encoder_, parse) for parse in parses)
            pairs = np.concatenate([_with_previous(each, np.arange(len(each))) for each in vectors])
            model = VectorModel(hidden=64, cues=500, epochs=3, rate=1e-3, dropout=0.3, seed=self.seed)
            self.vector_model_ = model.fit(pairs, cues, labels, 3)
        return self

    def split(self, parse: Parse, vectors: np.ndarray | None = None, threshold: float = 0.5) -> list[Piece]:
        """The pieces, cut where that is likelier than `threshold`. `vectors` are the words' under its encoder."""
        self.check_fitted()
        words = parse.words
        if not words:
            return []
        shares = np.concatenate(list(self._shares(parse, vectors)))
        starts = [
            index
            for index, inside in enumerate(shares[:, _INSIDE].tolist())
            if index == 0
            or words[index].tag == LIST_ITEM
            or words[index].paragraph != words[index - 1].paragraph
            or (1 - inside > threshold and words[index - 1].tag != LIST_ITEM)
        ]
        pieces: list[Piece] = []
        for run in _with_letters(parse, starts):
            _, begins, resumes = shares[run.start].tolist()
            interrupted = (
                _interrupted(parse, run, pieces) if resumes > begins and words[run.start].tag != LIST_ITEM else None
            )
            pieces.append(Piece(run, interrupted, begins + resumes if interrupted is None else resumes))
        return pieces

    def _shares(self, parse: Parse, vectors: np.ndarray | None) -> Iterator[np.ndarray]:
        from scipy.special import softmax

        for indices in batches(range(len(parse.words)), _WORDS_AT_ONCE):
            cues = Cues.of(_word_cues(parse, index) for index in indices)
            scores = self.cue_model_.scores(cues)
            if vectors is not None and self.vector_model_:
                scores = 0.4 * scores + 0.6 * self.vector_model_.scores(
                    _with_previous(vectors, np.array(indices)), cues
                )
            yield softmax(scores, axis=1)


def _with_previous(vectors: np.ndarray, indices: np.ndarray) -> np.ndarray:
    return np.hstack([vectors[indices], vectors[np.maximum(indices - 1, 0)]])


def word_labels(parse: Parse, clauses: Sequence[Sequence[int]]) -> np.ndarray:
    """For each word, whether it is inside a clause, begins one or resumes one."""
    owners = np.full(len(parse.words), -1)
    for number, clause in enumerate(clauses):
        owners[list(clause)] = number
    labels = np.where(np.diff(owners, prepend=-2) == 0, _INSIDE, np.where(owners < 0, _BEGINS, _RESUMES))
    labels[[clause[0] for clause in clauses]] = _BEGINS
    return labels


def _with_letters(parse: Parse, starts: list[int]) -> list[range]:
    """The runs between the starts. One of punctuation alone joins a neighbour in its paragraph, or is left out."""
    words = parse.words
    runs: list[range] = []
    start = 0
    for first, end in pairwise([*starts, len(words)]):
        if words[start].paragraph != words[first].paragraph:
            start = first
        opens = end < len(words) and words[end].start == words[end - 1].end  # as a quotation mark does
        if any(char.isalnum() for word in words[first:end] for char in word.form):
            runs.append(range(start, end))
        elif runs and not opens and words[runs[-1].start].paragraph == words[first].paragraph:
            runs[-1] = range(runs[-1].start, end)
        else:
            continue
        start = end
    return runs


def _interrupted(parse: Parse, run: range, pieces: list[Piece]) -> int | None:
    """The nearest piece of the same sentence, short of the last, that the syntax ties to this run."""
    words = parse.words
    earlier = [
        number
        for number in range(len(pieces) - 2, max(len(pieces) - 10, -1), -1)
        if words[pieces[number].words[-1]].sentence == words[run.start].sentence
    ]

    def depends(lower: range, upper: range) -> bool:
        return any(words[index].head in upper and words[index].role != "punct" for index in lower)

    tied = (each for each in earlier if depends(run, pieces[each].words) or depends(pieces[each].words, run))
    return next(tied, earlier[0] if earlier else None)


def _word_cues(parse: Parse, index: int) -> list[str]:
    words = parse.words
    far, before, word, after, next_after = (
        words[at] if 0 <= at < len(words) else _OUTSIDE for at in range(index - 2, index + 3)
    )
    form, previous = word.form.lower(), before.form.lower()
    first_content = index + (word.role == "punct" and after.sentence == word.sentence)
    last_content = index - 1 - (before.role == "punct") - (before.role == far.role == "punct")
    opened, closed = _phrase(parse, first_content, 0), _phrase(parse, max(last_content, 0), 1)
    new = f"{word.sentence != before.sentence} {word.paragraph != before.paragraph}"
    return [
        f"new {new}",
        f"new, after {new} {before.tag} {form[:1] != word.form[:1]}",
        f"word {form}",
        f"previous {previous}",
        f"next {after.form.lower()}",
        f"far {far.lemma}",
        f"words {previous} {form}",
        f"words on {form} {after.form.lower()}",
        f"tag {word.tag} {word.role}",
        f"previous tag {before.tag} {before.role}",
        f"next tag {after.tag} {after.role}",
        f"tags {before.tag} {word.tag}",
        f"tags around {before.tag} {word.tag} {after.tag}",
        f"tags back {far.tag} {before.tag} {word.tag}",
        f"tags on {word.tag} {after.tag} {next_after.tag}",
        f"word and tags {form} {after.tag}",
        f"tag and word {before.tag} {form}",
        f"lemma and tag {before.lemma} {word.tag}",
        f"spacing {word.tag} {word.start > before.end} {after.start > word.end}",
        f"previous spacing {before.tag} {before.start > far.end} {word.start > before.end} {opened[0]}",
        *(f"opens {number} {cue}" for number, cue in enumerate(opened)),
        *(f"closes {number} {cue}" for number, cue in enumerate(closed[:4])),
        *(f"opens at {number} {cue} {word.tag} {before.pos == 'PUNCT'}" for number, cue in enumerate(opened[:4])),
        f"opens with {opened[1]} {form}",
        f"meets {opened[1]} {closed[1]} {before.pos == 'PUNCT'} {word.pos == 'PUNCT'}",
    ]


def _phrase(parse: Parse, index: int, side: int) -> list[str]:
    """Descriptions of the largest phrase whose first (side 0) or last (side 1) word this is."""
    words, extents = parse.words, parse.extents
    if extents[index][side] != index:
        return ["none", f"none {words[index].role} {words[index].pos}"]
    top, clausal = index, ""
    while True:
        if words[top].pos == "VERB" or any(words[child].role == "cop" for child in parse.children[top]):
            clausal = words[top].role
        if words[top].head < 0 or extents[words[top].head][side] != index:
            break
        top = words[top].head
    head = words[top]
    governor = words[head.head] if head.head >= 0 else _OUTSIDE
    roles = {words[child].base_role for child in parse.children[top]}
    size = min(extents[top][1] - extents[top][0], 8).bit_length()
    return [
        head.role,
        f"{head.role} {clausal}",
        f"{head.role} {head.tag} {governor.pos} {head.head < top}",
        f"{head.role} {sorted(roles & {'nsubj', 'obj', 'mark', 'aux', 'cc', 'cop'})}",
        f"{head.role} {clausal} {size} {min(abs(head.head - index), 8).bit_length()}",
        f"{head.role} {clausal} {governor.role}",
        f"{head.role} under {governor.lemma}",
        f"{head.role} of {head.lemma}",
    ]
