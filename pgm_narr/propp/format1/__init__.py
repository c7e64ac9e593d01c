"""What only the text taggers of model format 1 need, to give the spans that they gave. Nothing here learns."""
