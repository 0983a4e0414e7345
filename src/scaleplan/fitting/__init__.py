"""The batched solver, the fitting methods, `Fit` and its file format."""
