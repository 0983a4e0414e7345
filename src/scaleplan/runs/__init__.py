"""The table of runs, its readers and its audit."""
