"""Every tuned constant of the links. benchmarks/tasks.py scores them on the studies that they were chosen on."""

MEMORY = 0.07
"""A run counts e times less for each such step of log loss behind the best: tiny models say little about large ones."""
STEEPNESS = (1.7, 0.6)
"""The mean and spread of the log slope. It keeps a task that has just left chance from being forecast to explode."""
CEILINGS = (0.9, 0.65, 0.4)
"""The shares of what the best run still gets wrong that any model can learn. Small runs cannot tell which."""
UNUSUAL_ODDS = 0.2
"""Of one more curve, which may be of any steepness and height. It takes over where the runs clearly show either."""
EXACT_MATCH_SHARE = 0.2
"""Where all-or-nothing scoring explains a jump, this share of the draws goes on rising as fast as that implies."""
CHANCE_SPREAD = 0.06
"""How far from guessing a benchmark's floor may lie, since weak models have their biases among the options."""
TEMPERATURE = 2.0
"""No link is exactly right, so the evidence for each is softened by this root."""
PACE = 0.2
"""Beyond the runs a task moves along its link faster or slower than expected, by this spread of the logarithm."""
DRIFT = 0.3
"""It also leaves the link, by this many of a single answer's standard deviations per unit of log loss."""
DRIFT_REACH = 0.4
"""The drift stops growing here, or a larger run would at last become less sure of any target than a smaller one."""
SHARED = 0.5
"""The share of the variance of those two errors that all the tasks of one model have in common."""
RISE, FALL = 1.3, 0.7
"""For a task with no rise yet, the mean rates per unit of log loss at which it may take off, or sink."""
