"""Running a cell's `commands`, each of which is one result."""
