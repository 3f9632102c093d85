"""Finding causes: bisection and the known-bug checks."""
