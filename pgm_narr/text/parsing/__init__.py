"""Parsed English: its words, their vectors, and its clauses."""
