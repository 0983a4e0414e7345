"""Choosing, making and simulating runs."""
