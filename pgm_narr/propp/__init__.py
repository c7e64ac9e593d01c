"""Propp's narrative functions: the inventory, readers and taggers."""

from pgm_narr.propp.functions import FUNCTIONS, NAMES, SYMBOLS, formula, parse_label
from pgm_narr.propp.reading import iter_stories, read
from pgm_narr.propp.story import Segment, Story

__all__ = ["FUNCTIONS", "NAMES", "SYMBOLS", "Segment", "Story", "formula", "iter_stories", "parse_label", "read"]
