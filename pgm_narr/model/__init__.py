"""`ProductOfExperts`, weight learning, EM and the torch layer."""

from pgm_narr.model.product import ProductOfExperts

__all__ = ["ProductOfExperts"]
