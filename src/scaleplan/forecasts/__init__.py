"""Laws beyond the loss: task accuracy, test-time compute, and the learning rate and batch size."""
