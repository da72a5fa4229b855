"""The vectors of an index: derived from its texts, and kept in step with every revision.

They live in unchanging segment files. Rows changed since are masked there and encoded afresh,
until there are enough to fold into a segment of their own.
"""
