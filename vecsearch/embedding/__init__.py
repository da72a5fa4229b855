"""Words, tables of word vectors, and the `Encoder` that averages them."""
