"""Users' files, frames and lists as documents. Each format has a module."""
