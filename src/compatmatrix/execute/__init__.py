"""Running cells. The only place that starts tests."""
