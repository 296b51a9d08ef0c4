"""The join of predictions to labels that come later, for `DelayedLabels`.

A prediction and its label are the two halves of a row. A side says which of the two a half is.
"""
