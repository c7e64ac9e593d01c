"""The emission: one encoder that reads sentences in context, with small trained adapters and a head."""
