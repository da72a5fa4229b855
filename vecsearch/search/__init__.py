"""Ranking documents for a query, and explaining the result."""
