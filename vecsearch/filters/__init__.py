"""Metadata filters: parsed into conditions, and evaluated on columns of stored values."""
