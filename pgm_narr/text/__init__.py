"""Reading text: encoders, sentences, and the experts that score them."""

from pgm_narr.text.encoder import Encoder

__all__ = ["Encoder"]
