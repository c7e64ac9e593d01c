import numpy as np
import pytest

from pgm_narr.tagging.emission.scores import TokenScores
from pgm_narr.tagging.spans.phrases import Phrases
from pgm_narr.text import read_sentences


@pytest.mark.parametrize("parts", [["龙抢走", "了公主。"], ["竜が姫を", "さらった。"], ["龙来了，", "公主走了。"]])
def test_two_labels_fit_in_a_sentence_without_spaces(parts):
    text, cut = "".join(parts), len(parts[0])
    spans = np.array([(at, at + 1) for at in range(len(text))])
    odds = np.full((len(text), 2), -9.0)
    odds[cut + text.count("，"), 1] = -8.0  # after a comma, the cut goes back to it
    scores = TokenScores(odds, np.array([0, len(text)]), spans, np.zeros(1), np.zeros((len(text), 0)))
    given = [(0, cut, 0), (cut, len(text), 1)]
    assert Phrases(read_sentences(text), scores, *scores.by_sentence(), given).texts == parts
