"""The insides of `DelayedLabels`."""
