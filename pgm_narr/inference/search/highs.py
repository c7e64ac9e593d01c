"""HiGHS, in a process of its own.

In ours it would overrun its time limit, ignore Ctrl-C and now and then print to standard output. The process is kept
for later calls. This file is also its program, and so imports nothing from the package.
"""

import atexit
import math
import os
import pickle
import signal
import subprocess
import sys
import threading
from typing import Any

_GRACE = 0.2  # seconds that passing a program and its answer may take
_idle: dict[int, list[Any]] = {}  # by the process that started them, so that a forked copy starts its own


def solve(program: dict[str, Any], seconds: float) -> dict[str, Any] | None:
    """What `scipy.optimize.milp` finds, or None if it had to be stopped, or died."""
    idle = _idle.setdefault(os.getpid(), [])
    try:
        worker = idle.pop()
    except IndexError:
        worker = None
    if worker is None or worker.poll() is not None:
        worker = _start()
    alarm = threading.Timer(min(seconds + _GRACE, threading.TIMEOUT_MAX), worker.kill)
    alarm.daemon, answer = True, None
    try:
        alarm.start()
        pickle.dump((program, 0.9 * seconds), worker.stdin)  # HiGHS needs time to notice
        worker.stdin.flush()
        answer = pickle.load(worker.stdout)
    except (EOFError, OSError, pickle.UnpicklingError):
        pass  # it is gone, and with it the answer
    finally:
        alarm.cancel()
        if answer is None:
            _stop(worker)
        else:
            idle.append(worker)
    return answer


def _start() -> Any:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    pipe = subprocess.PIPE
    worker: Any = subprocess.Popen([sys.executable, "-P", __file__], stdin=pipe, stdout=pipe, env=environment)
    worker.stdout.readline()  # its imports are not the solver's time
    return worker


def _stop(worker: Any) -> None:
    worker.kill()
    worker.communicate()


@atexit.register
def _stop_all() -> None:
    for worker in _idle.pop(os.getpid(), []):
        _stop(worker)


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    from scipy import optimize, sparse

    answers.write(b"ready\n")
    answers.flush()
    requests = os.fdopen(0, "rb")
    while requests.peek(1):
        program, seconds = pickle.load(requests)
        matrix = sparse.csr_array(program["entries"], program["shape"])
        found = optimize.milp(
            program["costs"],
            integrality=program["whole"],
            bounds=optimize.Bounds(0, program["most"]),
            constraints=optimize.LinearConstraint(matrix, *program["ranges"]),
            options={"mip_rel_gap": 0} | ({"time_limit": seconds} if seconds < math.inf else {}),
        )
        pickle.dump(dict(found), answers)
        answers.flush()


if __name__ == "__main__":
    _serve()
