"""What the searches share: growing prefixes, and bounding their futures."""
