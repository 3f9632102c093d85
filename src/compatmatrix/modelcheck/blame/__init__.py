"""Finding the smallest part of a model that still shows a fault, and what cures it."""
