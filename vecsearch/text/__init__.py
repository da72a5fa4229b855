"""What text means: its words, and the numbers and dates that a cell can spell."""
