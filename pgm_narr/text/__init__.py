"""Encoders, text experts, sentences and clauses."""
