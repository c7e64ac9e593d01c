"""How far the network's scores are from a lesson's targets."""

import torch
from torch.nn import functional

from pgm_narr.tagging.emission.head import Scored, log_sums
from pgm_narr.tagging.emission.lessons import Lesson
from pgm_narr.tagging.emission.tokens import Tokenised

REPETITION = 0.3  # a repetition is right only if its first telling is not reported too
NEARBY = 0.3  # the weight of the scores that don't know the plot
NAMING = 0.3  # of choosing the marked words' label, in a whole story
POINTING = 0.5  # of choosing the marked words, given their sentence and label
MOVES = 0.3


def lesson_loss(scored: Scored, tokens: Tokenised, lesson: Lesson) -> torch.Tensor:
    loss = _label_loss(scored.tokens, tokens, lesson) + NEARBY * _label_loss(scored.nearby, tokens, lesson)
    if lesson.given or not lesson.targets:
        return loss
    opened = scored.moves.new_zeros(len(lesson.sentences))
    opened[[each.sentence for each in lesson.targets if each.opens_move]] = 1
    marked = sorted({each.sentence for each in lesson.targets})
    return loss + MOVES * functional.binary_cross_entropy_with_logits(
        scored.moves[marked], opened[marked], reduction="sum"
    )


def _label_loss(scores: torch.Tensor, tokens: Tokenised, lesson: Lesson) -> torch.Tensor:
    in_sentences = log_sums(scores, tokens.sentence_of, len(lesson.sentences))
    if not lesson.targets:
        return _finding(in_sentences, lesson)
    sentences, labels = [each.sentence for each in lesson.targets], [each.label for each in lesson.targets]
    rows, owners = tokens.groups(lesson.targets)
    in_targets, every = log_sums(scores[rows], owners, len(labels)), range(len(labels))
    naming = -in_targets.log_softmax(1)[every, labels].sum()
    pointing = (in_sentences[sentences, labels] - in_targets[every, labels]).sum()
    if lesson.given:
        without_focus = -in_sentences[sentences].log_softmax(1)[every, labels].sum()
        return (naming + without_focus + POINTING * pointing) / 2
    return _finding(in_sentences, lesson) + NAMING * naming + POINTING * pointing


def _finding(in_sentences: torch.Tensor, lesson: Lesson) -> torch.Tensor:
    """Whether each sentence tells each label. Of a hole, only its own targets are known."""
    told, known = torch.zeros_like(in_sentences), torch.ones_like(in_sentences)
    known[list(lesson.holes)] = 0
    for target in sorted(lesson.targets, key=lambda each: not each.repeats):
        told[target.sentence, target.label] = REPETITION if target.repeats else 1.0
        known[target.sentence, target.label] = 1
    return functional.binary_cross_entropy_with_logits(in_sentences, told, known, reduction="sum")
