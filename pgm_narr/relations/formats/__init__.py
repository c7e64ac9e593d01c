"""Files of relations, in and out."""
