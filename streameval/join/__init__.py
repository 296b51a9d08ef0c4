"""The join of predictions to labels that come later, for `DelayedLabels`."""
