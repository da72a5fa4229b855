"""Looking at texts as a whole: matrices, clusters, evaluation and plots."""
