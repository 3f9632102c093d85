"""A note that some libraries lack a variable's name holds only for those very files."""

import os

from compatmatrix.execute.warm.libraries import RememberedLibraries


def test_a_vain_search_is_not_repeated_until_a_library_changes(tmp_path):
    library = tmp_path / "libheavy.so"

    def may_read(name):
        return RememberedLibraries([str(library)], tmp_path / "cache").may_read(name)

    library.write_bytes(b"\0HEAVY_MODE\0")
    os.utime(library, (1, 1))
    assert (may_read("HEAVY_MODE"), may_read("LIGHT_MODE")) == (True, False)
    assert may_read("HEAVY_MODE")

    library.write_bytes(b"\0LIGHT_MODE\0")
    os.utime(library, (1, 1))
    assert not may_read("LIGHT_MODE")
    os.utime(library, (2, 2))
    assert may_read("LIGHT_MODE")
