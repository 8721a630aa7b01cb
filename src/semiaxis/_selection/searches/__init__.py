"""Ways to move among subsets. Each works with any score."""
