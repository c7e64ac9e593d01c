from unittest import mock

import pytest
import torch

import pgm_narr as pn
from pgm_narr.core.devices import default_device, seeded


@pytest.mark.parametrize(("cuda", "mps", "chosen"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")])
def test_a_gpu_is_chosen_if_there_is_one(monkeypatch, cuda, mps, chosen):
    monkeypatch.delenv("PGM_NARR_DEVICE", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert default_device().type == chosen
    monkeypatch.setenv("PGM_NARR_DEVICE", "cpu")
    assert default_device().type == "cpu"


@pytest.mark.parametrize("name", ["gpu", "cuda:99", "cpu:x", "meta", "hpu", "xla"])
def test_a_wrong_device_is_named(monkeypatch, name):
    monkeypatch.setenv("PGM_NARR_DEVICE", name)
    with pytest.raises(pn.InputError, match=f"PGM_NARR_DEVICE is '{name}'"):
        default_device()


def test_seeding_repeats_and_leaves_the_generators_alone():
    before = torch.get_rng_state()
    with mock.patch.object(torch.cuda, "manual_seed_all") as reseed_gpus:
        with seeded(3, "cpu"):
            first = torch.rand(4)
        with pytest.raises(KeyError), seeded(3, "cpu"):
            assert torch.equal(torch.rand(4), first)
            raise KeyError
    assert torch.equal(torch.get_rng_state(), before)
    reseed_gpus.assert_not_called()


def test_a_gpu_gets_its_own_state_back():
    with mock.patch.object(torch, "cuda") as cuda, mock.patch.object(torch, "Generator") as generator:
        with seeded(3, "cuda:1"):
            generator.return_value.manual_seed.assert_called_once_with(3)
        cuda.set_rng_state.assert_called_with(cuda.get_rng_state.return_value, torch.device("cuda:1"))
