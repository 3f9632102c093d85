"""The names and limits on which the runner and the plugin inside a cell must agree."""

SETTINGS_VARIABLE = "COMPATMATRIX_SETTINGS"
"""It names a JSON file with the cell's axes, aliases and known bugs."""

ORDERS_VARIABLE = "COMPATMATRIX_ATTEMPT"
"""It names a JSON file that tells one pytest process what to run and where to send its events."""

# pytest reads a whole phase's output into memory, so the middle of a flood is cut out first.
HEAD_BYTES = 2**19
TAIL_BYTES = 2**19
FLOOD_BYTES = 8 * 2**20
