"""Tables of word vectors and rerankers: their files, and loading and training them."""
