"""`ProductOfExperts`, weight learning and the model file."""

from pgm_narr.model.product import ProductOfExperts

__all__ = ["ProductOfExperts"]
