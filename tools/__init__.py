"""Scripts that rebuild the package's fitted data."""
