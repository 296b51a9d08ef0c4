"""streameval's benchmark. Run ``python -m benchmarks --help``."""
