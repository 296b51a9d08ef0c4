"""One module for each command. Its `run(options)` returns the requirements that were not met."""
