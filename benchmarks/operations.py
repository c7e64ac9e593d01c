"""Time every public operation on a small input and on ones 10 and 100 times as large, with peak memory.

Usage: python benchmarks/operations.py [WORD ...]   (only the operations whose names hold one of the words)

It prints the tables of docs/results/operations.md. Everything runs on one thread, each operation in a process of its
own. Times are processor seconds, with those of any process that the operation starts. For a Python call, "cold" is a
new process up to its first answer on the small input, imports and models included. A command's times include
its start-up.
"""

from timing import others_seconds, timed

# isort: split

import json
import os
import subprocess
import sys
import tempfile
import time

import numpy as np
from workloads import COMMANDS, PYTHON

SCALES, COMMAND_SCALES = (1, 10, 100), (1, 100)


def run(*arguments, **environment):
    """A child's output, processor seconds and peak megabytes."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        command = [sys.executable, *map(str, arguments)]
        child = subprocess.Popen(command, stdout=output, stderr=messages, env=os.environ | environment)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0), messages.seek(0)
        if child.returncode:
            raise ChildProcessError(f"{' '.join(command)} failed:\n{messages.read()}")
        return output.read(), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3


def time_call(name):
    _, smallest, workload = PYTHON[name]
    workload(smallest)()
    cold = time.process_time() + others_seconds()
    return [cold, *(timed(workload(smallest * scale))[1] for scale in SCALES)]


def measure_call(name):
    output, _, megabytes = run(__file__, "--call", name)
    return json.loads(output), megabytes


def measure_command(name):
    commands = json.loads(run(__file__, "--prepare", name)[0])  # in a child, so that this process stays small
    runs = [run("-m", "pgm_narr.cli", *arguments) for arguments in commands]
    return [seconds for _, seconds, _ in runs], runs[-1][2]


def print_table(title, columns, table, measure, words):
    """Return whether every operation ran."""
    header, whole = [title, "Small input", *columns, "Peak MB"], True
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for name, (unit, smallest, _) in table.items():
        if words and not any(word in name for word in words):
            continue
        try:
            times, megabytes = measure(name)
        except ChildProcessError as error:
            print(error, file=sys.stderr)
            whole = False
            continue
        cells = " | ".join(np.format_float_positional(each, 2, fractional=False, trim="-") for each in times)
        size = f"{smallest:,} {unit.removesuffix('s') if smallest == 1 else unit}"
        print(f"| {name} | {size} | {cells} | {megabytes:.0f} |", flush=True)
    return whole


def main(words):
    calls = print_table("From Python", ["Cold", "Small", "× 10", "× 100"], PYTHON, measure_call, words)
    commands = print_table("Command", ["Small", "× 100"], COMMANDS, measure_command, words)
    sys.exit(not (calls and commands))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--call", name]:
            print(json.dumps(time_call(name)))
        case ["--prepare", name]:
            _, smallest, workload = COMMANDS[name]
            print(json.dumps([list(map(str, workload(smallest * scale))) for scale in COMMAND_SCALES]))
        case words:
            with tempfile.TemporaryDirectory() as scratch:
                os.chdir(scratch)
                main(words)
