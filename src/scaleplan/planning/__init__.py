"""The question, the optimiser and the plan."""
