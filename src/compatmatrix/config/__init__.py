"""Reading the matrix file, and the files that it names, into validated models."""
