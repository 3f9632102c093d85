"""Test across a matrix of package versions.

The public interface is the command line, `compatmatrix.api` and `compatmatrix.testing`. Every other
module is private.
"""

__version__ = "0.1.0"
