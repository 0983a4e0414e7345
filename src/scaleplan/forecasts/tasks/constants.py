"""Every tuned constant of the links. benchmarks/tasks.py scores them on the studies that they were chosen on."""

MEMORY = 0.1
"""A run counts e times less for each such step of log loss behind the best: tiny models say little about large ones."""
STEEPNESS = (1.7, 0.4)
"""The mean and spread of the log slope. It keeps a task that has just left chance from being forecast to explode."""
CEILINGS = (1.0, 0.75, 0.5)
"""The shares of what the best run still gets wrong that any model can learn. Small runs cannot tell which."""
TEMPERATURE = 2.0
"""No link is exactly right, so the evidence for each is softened by this root."""
PACE = 0.2
"""Beyond the runs a task moves along its link faster or slower than expected, by this spread of the logarithm."""
DRIFT = 0.3
"""It also leaves the link, by this many of a single answer's standard deviations per unit of log loss."""
SHARED = 0.5
"""The share of the variance of those two errors that all the tasks of one model have in common."""
RISE, FALL = 1.3, 0.7
"""For a task with no rise yet, the mean rates per unit of log loss at which it may take off, or sink."""
