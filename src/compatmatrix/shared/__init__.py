"""What the runner and the code inside a cell must agree on. It runs on Python 3.6."""
