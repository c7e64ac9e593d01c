"""Comparing the tales of a book or a corpus by their formulas."""

from pgm_narr.tagging.collection.collection import Collection

__all__ = ["Collection"]
