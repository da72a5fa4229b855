"""An index: its writes, and the vectors that follow each revision of its database.

The vectors live in unchanging segment files. Rows changed since are masked there and encoded
afresh, until there are enough to fold into a segment of their own.
"""

from vecsearch.index.api import Index

__all__ = ["Index"]
