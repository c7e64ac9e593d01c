"""Finding labels in plain text, on the same product of experts that labels given segments."""
