"""Time every public operation on a small input and on ones 10 and 100 times as large, with peak memory.

Usage: python benchmarks/operations.py [WORD ...]   (only the operations whose names hold one of the words)

Everything runs on one thread, each operation in a process of its own, and times are processor seconds. For a Python
call, "cold" is a new process up to its first answer on the small input, imports and models included. For a command it
is a run that must first compile its kernels. The other three times are warm; a command's still include its start-up.
"""

import os

os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))

import json
import subprocess
import sys
import tempfile
import time

from workloads import COMMANDS, PYTHON

SCALES = (1, 10, 100)


def run(*arguments, **environment):
    """A child's output, processor seconds and peak megabytes."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        command = [sys.executable, *map(str, arguments)]
        child = subprocess.Popen(command, stdout=output, stderr=messages, env=os.environ | environment)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0), messages.seek(0)
        if child.returncode:
            raise SystemExit(f"{' '.join(command)} failed:\n{messages.read()}")
        return output.read(), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3


def time_call(name):
    _, smallest, workload = PYTHON[name]
    workload(smallest)()
    times = [time.process_time()]
    for scale in SCALES:
        call = workload(smallest * scale)
        started = time.process_time()
        call()
        times.append(time.process_time() - started)
    return times


def measure_call(name):
    output, _, megabytes = run(__file__, "--call", name)
    return json.loads(output), megabytes


def measure_command(name):
    def once(scale, **environment):
        arguments = json.loads(run(__file__, "--prepare", name, scale)[0])  # this process stays small
        return run("-m", "pgm_narr.cli", *arguments, **environment)[1:]

    with tempfile.TemporaryDirectory() as empty:
        runs = [once(1, NUMBA_CACHE_DIR=empty), *map(once, SCALES)]
    return [seconds for seconds, _ in runs], runs[-1][1]


def main(words):
    for title, table, measure in ("From Python", PYTHON, measure_call), ("Command", COMMANDS, measure_command):
        print(f"\n| {title} | Small input | Cold | Small | × 10 | × 100 | Peak MB |\n|---|---|---|---|---|---|---|")
        for name, (unit, smallest, _) in table.items():
            if not words or any(word in name for word in words):
                times, megabytes = measure(name)
                cells = " | ".join(f"{each:.2g}" if each < 10 else f"{each:.0f}" for each in times)
                size = f"{smallest} {unit.removesuffix('s') if smallest == 1 else unit}"
                print(f"| {name} | {size} | {cells} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--call", name]:
            print(json.dumps(time_call(name)))
        case ["--prepare", name, scale]:
            print(json.dumps(list(map(str, COMMANDS[name][2](COMMANDS[name][1] * int(scale))))))
        case words:
            with tempfile.TemporaryDirectory() as scratch:
                os.chdir(scratch)
                main(words)
