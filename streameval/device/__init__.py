"""Batches that are on a GPU, and the queue that counts them without waiting for it."""
