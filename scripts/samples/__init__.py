"""Writers of sample files, for the tests, the fuzzers and the benchmark. Real ones are in `GOLDEN`."""

from pathlib import Path

GOLDEN = Path(__file__).parents[2] / "golden"
