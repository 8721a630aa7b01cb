"""Ways to judge a subset of variables."""
