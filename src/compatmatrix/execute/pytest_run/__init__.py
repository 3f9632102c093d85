"""The workload that runs pytest in a cell, and judges the events that it sends back."""
