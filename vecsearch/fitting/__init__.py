"""Encoders that are made from a corpus."""
