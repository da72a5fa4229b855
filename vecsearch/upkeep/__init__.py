"""Changing an index: writes, the duplicate gate, checks and compaction."""
