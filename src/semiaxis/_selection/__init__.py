"""Keeping a few of the original variables: a filter, searches over subsets, and a tree."""
