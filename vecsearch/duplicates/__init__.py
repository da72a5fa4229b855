"""Deduplication. `pipeline` names its four steps, and each has a module."""
