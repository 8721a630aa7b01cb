"""Categories: dummy columns, and merging levels that are alike."""
