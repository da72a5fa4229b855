"""Texts to vectors: `Encoder`, its kernels, and the protocol that other encoders meet."""
