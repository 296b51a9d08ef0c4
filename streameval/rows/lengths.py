"""Lengths of time, in seconds."""

HOUR = 3600.0
DAY = 24 * HOUR
WEEK = 7 * DAY
MONTH = 2629746.0  # on average, in the Gregorian calendar
