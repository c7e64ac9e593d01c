"""Tag a large corpus of feature tables with `pgm-narr tag`, each story proved optimal, on one process and on several.

    python benchmarks/corpus.py DATA/voz [--stories 100000] [--jobs 1 2]

The corpus and the k-NN index are copies of the thesis's 15 tales, with separately drawn Gaussian noise on the features.
Times are wall-clock, start-up included. Memory is the peak of the resident sizes summed over all processes.
"""

import argparse
import csv
import filecmp
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import count, cycle, islice
from pathlib import Path

import numpy as np
import psutil

from pgm_narr import propp
from pgm_narr.propp.thesis.voz import THESIS_FEATURES

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def jittered_rows(tales, noise, seed):
    """Endless rows: the story's number, the label and the features."""
    random = np.random.default_rng(seed)
    matrices = [[[segment.features[name] for name in THESIS_FEATURES] for segment in tale.segments] for tale in tales]
    for number, tale, matrix in zip(count(), cycle(tales), cycle(matrices)):
        for label, row in zip(tale.labels, random.normal(matrix, noise).round(4).tolist(), strict=True):
            yield number, label, *row


def write_table(path, rows):
    with path.open("w", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["story", "label", *THESIS_FEATURES])
        writer.writerows(rows)


def run(*arguments):
    """The command's seconds, and its peak megabytes."""
    command = [sys.executable, "-m", "pgm_narr.cli", *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as messages:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(command, env=os.environ | ONE_THREAD, stderr=messages)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.25)
        if process.wait():
            messages.seek(0)
            raise subprocess.CalledProcessError(process.returncode, command, stderr=messages.read())
    return time.perf_counter() - started, peak / 1e6


def count_proved(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return sum(row["segment"] == "1" and row["optimal"] == "True" for row in csv.DictReader(stream))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("voz", type=Path, help="the folder of the thesis's tables")
    parser.add_argument("--stories", type=int, default=100_000)
    parser.add_argument("--index", type=int, default=10_000, help="training segments")
    parser.add_argument("--noise", type=float, default=0.1, help="its standard deviation")
    parser.add_argument("--jobs", type=int, nargs="+", default=[1, 2])
    options = parser.parse_args()
    tales = propp.read(options.voz)
    with tempfile.TemporaryDirectory() as scratch:
        index, corpus, model = (Path(scratch, name) for name in ("index.csv", "corpus.csv", "model.pgm"))
        write_table(index, islice(jittered_rows(tales, options.noise, seed=0), options.index))
        segments = sum(len(tale.segments) for tale in islice(cycle(tales), options.stories))
        write_table(corpus, islice(jittered_rows(tales, options.noise, seed=1), segments))
        run(
            "train", index, "--preset", "thesis", "--decoder", "exact", "--output", model
        )  # it compiles the kernels too
        print(
            f"{options.stories:,} stories, {segments:,} segments, an index of {options.index:,}, noise {options.noise}"
        )
        print("jobs  seconds  stories/s  speed-up  peak MB   proved  same output")
        first = None
        for jobs in options.jobs:
            output = Path(scratch, f"labels-{jobs}.csv")
            seconds, megabytes = run("tag", corpus, "--model", model, "--jobs", jobs, "--output", output)
            first = first or (seconds, output)
            print(
                f"{jobs:4}  {seconds:7.1f}  {options.stories / seconds:9,.0f}  {first[0] / seconds:8.2f}  "
                f"{megabytes:7.0f}  {count_proved(output):7,}  {filecmp.cmp(first[1], output, shallow=False)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
