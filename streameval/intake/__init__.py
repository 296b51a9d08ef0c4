"""Whatever the user passes, turned into checked blocks of rows."""
