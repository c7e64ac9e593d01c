import numpy as np
import pytest
import torch
from tiny_encoder import save_tiny_encoder

import pgm_narr as pn
from pgm_narr.core.devices import seeded
from pgm_narr.text import Encoder, training
from pgm_narr.text.adapters import Adapters
from pgm_narr.text.parsing.tuning import TunedEncoder


def test_merged_adapters_equal_attached_ones_and_leave_the_encoder_alone(tmp_path):
    encoder = Encoder(save_tiny_encoder(tmp_path))
    transformer = encoder.transformer()
    sentences = [each.ids for each in transformer.pieces(["a cat", "ab " * 200])]
    before = transformer.in_context(sentences)
    with seeded(0):
        adapters = Adapters.of(transformer.model, frozen_layers=1)
    assert {path.split("/")[2] for path in adapters} == {"1"}
    with adapters.attached(transformer.model):
        training.train({adapters: 0.05}, range(5), lambda _: transformer.in_context(sentences)[:, 0].mean())
        attached = transformer.in_context(sentences).detach()
    assert attached[:, 0].mean() < before[:, 0].mean() - 0.1
    random_state = torch.get_rng_state()
    merged = TunedEncoder(encoder, training.to_arrays(adapters)).transformer()
    assert np.allclose(merged.in_context(sentences), attached, atol=0.02)
    assert torch.equal(torch.get_rng_state(), random_state)
    assert torch.equal(transformer.in_context(sentences), before)


def run(checkpoint, steps=6, stop=None):
    with seeded(0):
        network = torch.nn.Sequential(torch.nn.Linear(3, 3), torch.nn.Dropout())

    def loss(step):
        if step == stop:
            raise KeyboardInterrupt
        return network(torch.full((3,), 1.0 + step)).square().sum()

    training.train({network: 0.1}, range(steps), loss, checkpoint=checkpoint)
    return network[0].weight


def test_an_interrupted_run_resumes_to_the_same_result(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", -1)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "run", stop=3)
    assert torch.equal(run(tmp_path / "run", stop=1), run(None))
    with pytest.raises(pn.InputError, match="not a checkpoint of this run"):
        run(tmp_path / "run", steps=7)


def test_what_would_be_silently_wrong_with_an_encoder_is_refused(tmp_path):
    encoder = Encoder(save_tiny_encoder(tmp_path))
    with pytest.raises(pn.InputError, match="not one text"):
        encoder.encode("a cat")
    with pytest.raises(pn.Unsupported, match="cannot train a Neural"):
        pn.text.Encoded(pn.Neural(torch.nn.Linear(encoder.dimensions, 2)), encoder).fit([["a cat"]], [["a"]], "ab")
