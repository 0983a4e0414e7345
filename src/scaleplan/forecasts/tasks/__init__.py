"""Accuracy on downstream tasks: from scale to loss, and from loss to accuracy."""
