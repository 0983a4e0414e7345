"""How parameters and FLOPs are counted, and what they cost."""
