"""Tables and plots drawn from plain values. Nothing here knows what a metric is."""
