"""Choosing which small runs to buy. `design` tells the whole story; docs/design.md gives the reasons."""
