"""Labelled stories in files: tables, sheets of sentences, marked text, doccano's spans and Story Workbench."""

from pgm_narr.tagging.formats.reading import iter_stories, read, story_files

__all__ = ["iter_stories", "read", "story_files"]
