"""Reading files as people save them, with an account of all that was left out."""
