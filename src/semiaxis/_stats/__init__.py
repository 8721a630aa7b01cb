"""Mergeable statistics, and the summaries that are built on them."""
