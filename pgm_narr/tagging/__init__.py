"""Labelling text under any scheme."""
