"""Install torch into the running environment: its CPU build, unless there is an NVIDIA GPU.

On Linux, plain `pip install torch` takes a CUDA build of several GB whether or not it can be used. Set
PGM_NARR_TORCH to "cpu" or "default" to choose for yourself.
"""

import importlib.metadata
import os
import shutil
import subprocess
import sys
from pathlib import Path

CPU_INDEX = "https://download.pytorch.org/whl/cpu"
CONSTRAINTS = Path(__file__).parents[1] / "constraints.txt"


def tested_release() -> str:
    pins = CONSTRAINTS.read_text(encoding="utf-8").splitlines()
    return next(line.removeprefix("torch==") for line in pins if line.startswith("torch=="))


def installed_release() -> str | None:
    found = next(iter(importlib.metadata.distributions(name="torch")), None)
    return found and found.version.partition("+")[0]


def has_nvidia_gpu() -> bool:
    if not shutil.which("nvidia-smi"):
        return False
    return subprocess.run(["nvidia-smi", "-L"], capture_output=True, check=False).stdout.startswith(b"GPU")


def pip_install(*arguments: str, silent: bool = False) -> bool:
    """Without torch's own dependencies, which come with the rest from the user's usual index."""
    command = [sys.executable, "-m", "pip", "install", "--no-deps", *arguments]
    return not subprocess.run(command, capture_output=silent, check=False).returncode


def main() -> None:
    release, choice = tested_release(), os.environ.get("PGM_NARR_TORCH", "")
    if choice not in ("", "cpu", "default"):
        sys.exit(f"PGM_NARR_TORCH is 'cpu' or 'default', not {choice!r}")
    if installed_release() == release:
        return
    if sys.platform != "linux":
        print("torch: about 200 MB to download.", flush=True)
    elif choice == "default" or (not choice and has_nvidia_gpu()):
        print("torch with CUDA: about 3 GB to download. PGM_NARR_TORCH=cpu takes the CPU build instead.", flush=True)
    else:
        print("torch, for the CPU: about 200 MB to download.", flush=True)
        wanted = f"torch=={release}+cpu"  # an index that lacks this very build fails at once, and downloads nothing
        if not (pip_install(wanted, silent=True) or pip_install(wanted, "--index-url", CPU_INDEX)):
            sys.exit(
                f"Could not get torch's CPU build from {CPU_INDEX}. PGM_NARR_TORCH=default takes your usual index's "
                "build instead, which comes with about 3 GB of CUDA."
            )


if __name__ == "__main__":
    main()
