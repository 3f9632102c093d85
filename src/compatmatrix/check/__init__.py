"""The host's side of `check`. What runs in cells is in `modelcheck`."""
