"""Keyword search: terms, postings and BM25."""
