"""Test-time compute: what more samples of an answer buy, and what they cost."""
