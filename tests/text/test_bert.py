import pytest
import torch

from pgm_narr.tagging.emission.recipes import RECIPES
from pgm_narr.text import hub
from pgm_narr.text.adapters import Adapters
from pgm_narr.text.bert import Bert
from pgm_narr.text.transformer import Transformer

TEXTS = [' "Wer da?" rief Jörg--и лиса убежала.', " A fox's hen, <s>.", "Nobody came.", " "]


@pytest.mark.parametrize("preset", RECIPES)
def test_tokens_and_vectors_are_those_of_transformers(preset):
    folder, _ = hub.locate(RECIPES[preset].encoder.name, None)
    ours, theirs = (Transformer(*load(folder, 2, torch.float32), "") for load in (hub.load, hub.load_with_transformers))
    assert isinstance(ours.model, Bert)
    assert ours.pieces(TEXTS[:3]) == theirs.pieces(TEXTS[:3])
    assert list(Adapters.of(ours.model)) == list(Adapters.of(theirs.model))
    windows = [each.ids for each in ours.pieces(TEXTS)]
    with torch.no_grad():
        for own, other in zip(ours.states(windows), theirs.states(windows), strict=True):
            assert torch.allclose(own, other, atol=1e-4)
