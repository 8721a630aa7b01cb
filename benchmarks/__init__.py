"""Benchmarks that time semiaxis beside its peers. Run ``python -m benchmarks --help``."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "src"))  # So that a bare checkout works.
