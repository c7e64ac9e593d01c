"""CPU seconds of `annotate` on a corpus's texts, and of training on it.

python benchmarks/relations_speed.py DATA/disrpt/eng.erst.gum_train.rels [--train]
"""

import argparse
import resource
import time

import pgm_narr as pn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rels")
    parser.add_argument("--train", action="store_true", help="also time training, which takes a few minutes")
    arguments = parser.parse_args()
    warm_up, *texts = [document.parse.text for document in pn.relations.read(arguments.rels)[5::30]]
    for preset in ("default", "fast"):
        network = pn.relations.Network.pretrained(preset)
        network.annotate(warm_up)
        started = time.process_time()
        clauses = sum(len(network.annotate(text)) for text in texts)
        print(f"annotate, {preset}: {clauses:,} clauses in {time.process_time() - started:.2f} s")
    if arguments.train:
        documents = pn.relations.read(arguments.rels)  # only now: held, it would slow each collection of garbage above
        started = time.process_time()
        pn.relations.Network().fit(documents)
        seconds, peak = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        print(f"Network().fit, with encoding: {seconds:.0f} s, {peak:,} MB at the peak")


if __name__ == "__main__":
    main()
