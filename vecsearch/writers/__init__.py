"""Results and clean copies as files."""
