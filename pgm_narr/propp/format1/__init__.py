"""The text taggers of model file format 1, kept so that their files answer as they always did."""
