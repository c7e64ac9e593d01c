"""The inner loops, on bare arrays."""
