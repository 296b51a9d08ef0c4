"""The mergeable states that metrics are read from."""
