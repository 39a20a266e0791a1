"""The operators. Each is a small class, forward beside backward, and a function that calls it."""
