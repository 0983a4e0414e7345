"""The explorer: a local page in front of the library, with no arithmetic of its own."""
