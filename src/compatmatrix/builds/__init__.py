"""What is on this machine: the Pythons, the user's files, and wheels of the user's packages."""
