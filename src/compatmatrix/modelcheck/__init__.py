"""The suite behind `compatmatrix check`, which copies this package beside the matrix it writes.

It runs in cells, so it works on Python 3.6. The host imports only `formats`, `runtimes` and the
modules that those import at their top, none of which may import numpy or a framework there.
"""
