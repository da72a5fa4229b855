"""The truth of an index: documents, keywords and the list of vector files. All SQL is here."""
