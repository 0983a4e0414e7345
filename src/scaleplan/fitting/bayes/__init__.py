"""The default method: log loss = law + smooth discrepancy + noise, averaged over competing explanations.

`method` tells the whole story; docs/methods.md gives the reasons.
"""
