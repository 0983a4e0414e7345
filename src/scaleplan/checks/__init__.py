"""Can this fit be trusted? Backtests, residuals, identification, influence, and other views of the runs."""
