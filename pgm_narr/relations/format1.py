"""The partner chooser that release 0.1 bundled. Its file still opens and answers; nothing new is fitted."""

from collections.abc import Iterator

import numpy as np

from pgm_narr.core.estimator import Estimator
from pgm_narr.core.parallel import batches
from pgm_narr.relations.documents import Unit
from pgm_narr.relations.features.clause import Clause, describe
from pgm_narr.relations.features.link_cues import pair_cues
from pgm_narr.relations.features.nodes import bucket
from pgm_narr.text.parsing.cues import CueModel, Cues
from pgm_narr.text.parsing.words import Parse

_REACH = 16  # clauses back
_CLAUSES_AT_ONCE = 500


class PartnerChooser(Estimator, saved_as="relations.PartnerChooser"):
    model_: CueModel

    def choose(self, parse: Parse, units: list[Unit]) -> list[int]:
        """The partner's number, for each clause but the first."""
        self.check_fitted()
        clauses, chosen = [describe(parse, unit) for unit in units], []
        for numbers in batches(range(1, len(units)), _CLAUSES_AT_ONCE):
            cues = Cues.of(row for number in numbers for row in _candidate_cues(parse, clauses, number))
            odds = np.diff(self.model_.scores(cues), axis=1)[:, 0]
            for number, own in zip(numbers, np.split(odds, np.cumsum(np.minimum(numbers, _REACH))), strict=False):
                chosen.append(_candidates(number)[own.argmax()])
        return chosen


def _candidates(number: int) -> range:
    return range(number - 1, max(number - _REACH, 0) - 1, -1)


def _candidate_cues(parse: Parse, clauses: list[Clause], number: int) -> Iterator[list[str]]:
    clause = clauses[number]
    main_clauses = 0  # passed on the way back
    for earlier in _candidates(number):
        other = clauses[earlier]
        opens = other.unit[0] == 0 or parse.words[other.unit[0] - 1].paragraph != other.head.paragraph
        back = f"{bucket(number - earlier)}, {min(main_clauses, 3)}, {other.head.head < 0}"
        yield [
            *pair_cues(parse, other, clause),
            f"back: {back}",
            f"back, by role: {back} {clause.head.role}",
            f"back, by marker: {back} {clause.marker}",
            f"back, by subject: {back} {clause.subject_kind}",
            f"back, by opening: {back} {clause.words[0].tag}",
            f"opens a paragraph: {opens} {bucket(clause.head.paragraph - other.head.paragraph)} {other.head.head < 0}",
            f"head: {other.head.lemma}",
            f"ending: {other.words[-1].tag} {number - earlier == 1}",
        ]
        main_clauses += other.head.head < 0
