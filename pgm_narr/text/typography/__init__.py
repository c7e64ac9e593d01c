"""What printing adds to a text's words, and the one form that is left without it."""

from pgm_narr.text.typography.tracing import Traced, canonical, trace_canonical

__all__ = ["Traced", "canonical", "trace_canonical"]
