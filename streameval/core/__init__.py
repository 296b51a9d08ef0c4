"""The accumulator: its state, its lock, and how it is saved."""
