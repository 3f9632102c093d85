"""Testing the lower bounds that a project declares, and finding the true ones."""
