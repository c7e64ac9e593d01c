"""Find a book's tales, and tell them from its licence, preface, contents and notes."""

from pgm_narr.text.books.tales import Tale, Tales, describe_left_out, find_tales

__all__ = ["Tale", "Tales", "describe_left_out", "find_tales"]
