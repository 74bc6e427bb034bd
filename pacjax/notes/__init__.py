"""All that serves the lecture notes: constructions, their training, Rademacher complexity."""
