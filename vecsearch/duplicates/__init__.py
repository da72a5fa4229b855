"""Finding duplicates: exact and normalised copies, then near ones that the guards let pass."""
