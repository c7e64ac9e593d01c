"""The choice of torch's build. No test here runs pip."""

import importlib.util
from pathlib import Path
from types import SimpleNamespace

import pytest

SPEC = importlib.util.spec_from_file_location("install_torch", Path(__file__).parents[2] / "scripts/install_torch.py")


@pytest.fixture
def install(monkeypatch):
    def run(platform="linux", gpus=None, choice="", installed=None, succeeds=lambda command: True):
        script, commands = importlib.util.module_from_spec(SPEC), []
        SPEC.loader.exec_module(script)

        def pretend(command, **options):
            if command[0] == "nvidia-smi":
                return SimpleNamespace(stdout=gpus)
            commands.append(" ".join(command[5:]).replace(script.tested_release(), "X"))
            return SimpleNamespace(returncode=int(not succeeds(command)))

        monkeypatch.setenv("PGM_NARR_TORCH", choice)
        script.subprocess, script.shutil = SimpleNamespace(run=pretend), SimpleNamespace(which=lambda name: gpus)
        script.sys = SimpleNamespace(platform=platform, executable="python", exit=script.sys.exit)
        script.installed_release = script.tested_release if installed else lambda: None
        script.main()
        return commands

    return run


@pytest.mark.parametrize("machine", [{}, {"gpus": b"No devices found."}, {"gpus": b"GPU 0: any", "choice": "cpu"}])
def test_the_usual_index_is_asked_for_the_cpu_build_first(install, machine, capsys):
    assert install(**machine) == ["torch==X+cpu"]
    assert "200 MB" in capsys.readouterr().out


def test_otherwise_it_comes_from_its_makers(install):
    commands = install(succeeds=lambda command: "--index-url" in command)
    assert commands == ["torch==X+cpu", "torch==X+cpu --index-url https://download.pytorch.org/whl/cpu"]


def test_cuda_is_never_a_silent_fallback(install):
    with pytest.raises(SystemExit, match="PGM_NARR_TORCH=default"):
        install(succeeds=lambda command: False)
    with pytest.raises(SystemExit, match="not 'gpu'"):
        install(choice="gpu")


@pytest.mark.parametrize(
    ("machine", "said"),
    [({"gpus": b"GPU 0: any"}, "3 GB"), ({"choice": "default"}, "3 GB"), ({"platform": "darwin"}, "200 MB")],
)
def test_the_default_build_is_left_to_pip_and_its_size_is_said(install, machine, said, capsys):
    assert install(**machine) == [] and said in capsys.readouterr().out


def test_nothing_is_done_twice(install, capsys):
    assert install(installed=True) == [] and not capsys.readouterr().out
