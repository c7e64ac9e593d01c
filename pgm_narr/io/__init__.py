"""Files, tables and model files."""
