"""Child processes that always end: on request, and when the runner itself is killed."""
