"""The whole analysis of a file as one HTML page, which needs no other file and no network."""
