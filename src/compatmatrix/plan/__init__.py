"""Models to cells: axes, rules, coverage and selection. Nothing here does I/O."""
