"""Labelled stories in files: tables, sheets of sentences, marked text, doccano's spans and Story Workbench."""

from pgm_narr.tagging.formats.reading import iter_stories, read, story_files
from pgm_narr.tagging.formats.writing import write

__all__ = ["iter_stories", "read", "story_files", "write"]
