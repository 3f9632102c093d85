"""When a pass may be reused: what a cell read, and whether all of it is unchanged."""
