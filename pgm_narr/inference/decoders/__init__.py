"""Decoders, one to a file: each is a function from a `Lattice` to a `Decoding`."""
