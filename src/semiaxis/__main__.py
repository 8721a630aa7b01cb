"""Run the command as ``python -m semiaxis``."""

from semiaxis._cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
