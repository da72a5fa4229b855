"""Top-k search and threshold joins over arrays of unit vectors. All use of FAISS is here."""
