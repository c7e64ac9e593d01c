"""Small drawn corpora of numeric features, for tests of the thesis preset and the command."""

import numpy as np

from pgm_narr import propp
from pgm_narr.io import tables

PLOT = ("alpha", "A", "B", "depart", "H", "I", "K", "return", "W")


def drawn_stories(count=8, seed=0, noise=0.4):
    """Each story tells some of PLOT in order. `signal` gives a function's place in it away, and `blur` nothing."""
    random, stories = np.random.default_rng(seed), []
    for number in range(count):
        steps = np.sort(random.choice(len(PLOT), random.integers(3, 8), replace=False))
        features = [
            {"signal": round(random.normal(step, noise), 3), "blur": round(random.random(), 3)} for step in steps
        ]
        segments = [propp.Segment(label=PLOT[step], features=each) for step, each in zip(steps, features, strict=True)]
        stories.append(propp.Story(f"{number:03}", segments))
    return stories


def save_table(stories, path):
    rows = [{"story": story.id, "label": each.label, **each.features} for story in stories for each in story.segments]
    tables.save_records(rows, path)
    return path
