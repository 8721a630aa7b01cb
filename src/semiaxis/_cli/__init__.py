"""The `semiaxis` command: it reads a file, calls the public names and prints."""
