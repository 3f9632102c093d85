"""Where packages come from and how to get there, as uv has worked it out."""

import datetime
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from compatmatrix.files import digest
from compatmatrix.redaction import without_credentials

NO_CUT_OFF = datetime.datetime.max.replace(tzinfo=datetime.UTC)
"""What `exclude-newer = false` gives an index or a package."""
EVERY_PACKAGE = "*"


class Index(msgspec.Struct, frozen=True):
    address: str
    name: str = ""
    flat: bool = False
    """It is one folder or page of files, as for find-links."""
    explicit: bool = False
    """It serves only the packages whose source names it."""
    default: bool = False
    authenticate: str = "auto"
    ignored_codes: tuple[int, ...] = ()
    cut_off: datetime.datetime | None = None

    @property
    def path(self) -> Path | None:
        """The folder or file, if the index is on this machine."""
        parts = urlsplit(self.address)
        if parts.scheme != "file":
            return None
        from urllib.request import url2pathname  # It brings in ssl and http, which are slow.

        return Path(url2pathname(parts.path))


class InsecureHost(msgspec.Struct, frozen=True):
    """A host whose certificate is not checked. A part that is None matches any."""

    scheme: str | None = None
    host: str | None = None
    port: int | None = None


class Network(msgspec.Struct, frozen=True):
    offline: bool = False
    system_certificates: bool = False
    insecure_hosts: tuple[InsecureHost, ...] = ()
    proxies: dict[str, str] = {}
    """Those of uv's files by scheme, and under "no_proxy" the hosts that they leave out."""
    keyring: bool = False
    timeout: float = 30
    retries: int = 3


class IndexSettings(msgspec.Struct, frozen=True):
    indexes: tuple[Index, ...] = ()
    find_links: tuple[Index, ...] = ()
    no_index: bool = False
    first_index_only: bool = True
    """A package comes from the first index that has it, and not from the best of them all."""
    torch_backend: str = ""
    cut_off: datetime.datetime | None = None
    package_cut_offs: dict[str, datetime.datetime] = {}
    overridden: frozenset[str] = frozenset()
    """The packages in `override-dependencies`."""
    no_sources: frozenset[str] = frozenset()
    """The packages whose sources are turned off, or EVERY_PACKAGE."""
    building: str = ""
    """A digest of the settings that decide whether and how a package is built."""
    links_by_default: bool = True
    """No link mode is set."""
    network: Network = Network()

    @property
    def addresses(self) -> list[str]:
        return [index.address for index in (*self.indexes, *self.find_links)]

    def searched(self) -> list[Index]:
        """Return the indexes for a package that has no source, in the order that uv asks them."""
        from pypi_simple import PYPI_SIMPLE_ENDPOINT

        if self.no_index:
            return []
        by_name: dict[str, Index] = {}
        for index in self.indexes:
            by_name.setdefault(index.name or f"{index.address} {index.default}", index)
        others = [index for index in by_name.values() if not index.default]
        defaults = [index for index in by_name.values() if index.default]
        default = defaults[0] if defaults else Index(PYPI_SIMPLE_ENDPOINT, default=True)
        return [index for index in (*others, default) if not index.explicit]

    def identity(self) -> str:
        """Return a digest of all that can put other code under the same pin."""
        addresses = [without_credentials(address) for address in self.addresses]
        return digest(addresses, self.no_index, self.torch_backend, self.building)
