import json
import os
import subprocess
import sys

import numpy as np
import pytest
from tiny_encoder import save_tiny_encoder

import pgm_narr as pn
from pgm_narr.text import Encoder, encoder, hub


@pytest.fixture
def folder(tmp_path):
    return save_tiny_encoder(tmp_path / "tiny")


@pytest.fixture
def encoded(monkeypatch):
    """Every text that reaches a network."""
    seen, run = [], encoder._TokenCache._encode
    monkeypatch.setattr(encoder._TokenCache, "_encode", lambda cache, texts: seen.extend(texts) or run(cache, texts))
    return seen


def test_sentence_vectors_are_those_of_sentence_transformers():
    library = pytest.importorskip("sentence_transformers")
    texts = ["The fox ran off with the hen.", "", "Nobody came, though she waited by the gate until the moon had set."]
    ours = Encoder().encode(texts)
    assert np.allclose(ours, library.SentenceTransformer(encoder.SMALL_ENCODER).encode(texts), atol=1e-5)


def test_a_middle_layer_is_that_hidden_state(folder):
    from transformers import AutoModel, AutoTokenizer

    inputs = AutoTokenizer.from_pretrained(folder)("a cat", return_tensors="pt")
    states = AutoModel.from_pretrained(folder)(**inputs, output_hidden_states=True).hidden_states
    assert np.allclose(Encoder(folder, layer=1).tokens(["a cat"])[0].vectors, states[1][0].detach(), atol=1e-6)
    with pytest.raises(pn.InputError, match="layers are 1 to 2"):
        Encoder(folder, layer=3).encode(["a"])


def test_a_long_text_loses_no_token(folder):
    text = "ab " * 700
    (tokens,) = Encoder(folder).tokens([text])
    assert "".join(text[start:end] for start, end in tokens.spans) == "ab" * 700


def test_a_batch_equals_one_at_a_time(folder, monkeypatch):
    monkeypatch.setattr(encoder, "CACHE_BYTES", 0)
    texts = ["a", "a much longer text", "middling"]
    alone = [Encoder(folder).encode([text])[0] for text in texts]
    assert np.allclose(Encoder(folder).encode(texts), alone, atol=1e-6)
    assert Encoder(folder).encode([]).shape == (0, 8)


def test_folds_encode_each_text_once_however_small_the_cache(folder, encoded, monkeypatch):
    monkeypatch.setattr(encoder, "CACHE_BYTES", 0)
    X = [["one", "two"], ["three", "one"], ["four", "five"]]
    expert = pn.text.Encoded(pn.KNN(k=1), folder)
    pn.ProductOfExperts("ab", [expert], learn_weights=True).fit(X, [["a", "b"]] * 3).predict(X)
    assert sorted(encoded) == ["five", "four", "one", "three", "two"]


def test_the_cache_is_bounded(folder, encoded, monkeypatch):
    monkeypatch.setattr(encoder, "CACHE_BYTES", 200)  # two texts of three tokens
    for text in "abacab":
        Encoder(folder).encode([text])
    assert encoded == list("abcb")


def test_a_fitted_model_names_its_encoder_and_revision(tmp_path):
    model = pn.ProductOfExperts("ab", [pn.text.Encoded(pn.KNN(k=1))]).fit([["a cat", "a ship"]], [["a", "b"]])
    assert model.save(tmp_path / "model.pgm") == []
    loaded = pn.load(tmp_path / "model.pgm")
    assert len(loaded.experts_[0].encoder_.revision) == 40
    assert loaded.predict([["a boat", "a kitten"]]) == [["b", "a"]]


def test_code_in_an_encoders_folder_is_never_run(folder):
    (folder / "custom.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    config = {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(pn.InputError, match="not a usable encoder"):
        Encoder(folder).encode(["a"])
    assert not (folder / "ran").exists()


def test_without_the_text_extra_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(pn.MissingDependency, match=r"pip install .*\[text\]"):
        Encoder("any/encoder").encode(["a"])


def test_offline_with_an_empty_cache_the_command_says_what_to_do(tmp_path):
    settings = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    command = [sys.executable, "-m", "pgm_narr.cli", "demo"]
    run = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert run.returncode == 1
    assert "run once with a network" in run.stderr.splitlines()[-1]
    assert "Traceback" not in run.stderr


def test_an_encoder_whose_file_lacks_weights_is_refused(folder):
    from safetensors.numpy import load_file, save_file

    weights = load_file(folder / "model.safetensors")
    save_file({name: each for name, each in weights.items() if "layer.1." not in name}, folder / "model.safetensors")
    with pytest.raises(pn.InputError, match="lacks 16 of the encoder's weights"):
        Encoder(folder).encode(["a"])
    assert Encoder(folder, layer=1).encode(["a"]).shape == (1, 8)


def test_an_encoder_needs_no_padding_token(tmp_path):
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import GPT2Config, GPT2Model, PreTrainedTokenizerFast

    tokenizer = Tokenizer(models.WordLevel({"?": 0, "a": 1, "cat": 2}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(tmp_path)
    GPT2Model(GPT2Config(vocab_size=3, n_embd=8, n_layer=1, n_head=1)).save_pretrained(tmp_path)
    assert [len(each.vectors) for each in Encoder(tmp_path).tokens(["a", "a cat a cat"])] == [1, 4]


def test_a_preset_encoder_is_found_offline_under_the_revision_that_was_downloaded(monkeypatch):
    import huggingface_hub

    revision = Encoder().pinned().revision
    hub.locate.cache_clear()
    monkeypatch.setattr(huggingface_hub, "snapshot_download", None)
    assert Encoder().pinned().revision == revision == hub.REVISIONS[encoder.SMALL_ENCODER]


def test_an_e5_encoder_gets_its_prefix(tmp_path):
    folder = save_tiny_encoder(tmp_path / "e5-small-v2")
    (tokens,), (written,) = Encoder(folder).tokens(["a cat"]), Encoder(folder, prefix="").tokens(["query: a cat"])
    assert np.allclose(tokens.vectors, written.vectors, atol=1e-6)
    assert "".join("a cat"[start:end] for start, end in tokens.spans) == "acat"


def test_bfloat16_is_close_to_float32(folder):
    assert np.allclose(
        Encoder(folder, precision="bfloat16").encode(["a cat"]), Encoder(folder).encode(["a cat"]), atol=0.03
    )
    with pytest.raises(pn.InputError, match="nearest: bfloat16"):
        Encoder(folder, precision="float16").encode(["a"])
