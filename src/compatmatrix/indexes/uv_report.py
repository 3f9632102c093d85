"""Reads what `uv pip compile --show-settings` prints: uv's settings, from all files and variables.

That text is no stable interface, which is one reason why pyproject.toml holds uv to one release.
"""

import datetime
import re
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

import msgspec

from compatmatrix.files import digest
from compatmatrix.indexes.index_settings import (
    EVERY_PACKAGE,
    NO_CUT_OFF,
    Index,
    IndexSettings,
    InsecureHost,
    Network,
)
from compatmatrix.redaction import HIDDEN

_SECONDS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_BUILD_SETTINGS = (
    "build_options",
    "config_setting",
    "config_settings_package",
    "extra_build_dependencies",
    "extra_build_variables",
)
_ELSEWHERE = ("target", "prefix", "python_platform")


class Node(msgspec.Struct):
    """One value of the report, such as `port: Some(8080)`, with the values inside it."""

    key: str
    word: str
    children: list["Node"] = []

    def __getitem__(self, key: str) -> "Node":
        """Return the nearest value below this one that has the key."""
        level = self.children
        while level:
            for node in level:
                if node.key == key:
                    return node
            level = [child for node in level for child in node.children]
        raise KeyError(key)

    def leaves(self) -> Iterator[str]:
        """Yield the plain values inside, less the wrappers around them and less `None`."""
        for child in self.children:
            yield from child.leaves()
        if not self.children and self.word not in ("None", "[]", "{}"):
            yield self.word.strip('"')

    @property
    def text(self) -> str:
        return next(self.leaves(), "")


def parse(report: str) -> Node:
    """Return the tree of a report, which has one value or one closing bracket a line."""
    open_nodes = [Node("", "")]
    for line in report.splitlines():
        line = line.strip().removesuffix(",")
        key = ""
        if line.startswith((")", "]", "}")):
            open_nodes.pop()
            if not line[1:]:
                continue
            # What has just closed is the key of a map, and its value follows.
            key = open_nodes[-1].children.pop().text
            line = line[1:].removeprefix(": ")
        elif field := re.fullmatch(r"(\w+): (.*)", line):
            key, line = field.groups()
        opens = line.endswith(("(", "[", "{"))
        node = Node(key, line[:-1].strip() if opens else line)
        open_nodes[-1].children.append(node)
        if opens:
            open_nodes.append(node)
    return open_nodes[0]


def settings_for_elsewhere(report: Node) -> list[str]:
    """Return the settings that would install outside a cell, or resolve for another machine."""
    pip = report["settings"]
    return [key.replace("_", "-") for key in _ELSEWHERE if pip[key].word != "None"]


def index_settings(report: Node, written: Sequence[str]) -> IndexSettings:
    """Return the settings in a report. uv hides passwords there, so `written` supplies them."""
    pip = report["settings"]
    locations = pip["index_options"]
    cut_offs = pip["exclude_newer"]
    by_package = cut_offs["package"].children[0].children
    sources = pip["sources"]
    building = [pip[key] for key in _BUILD_SETTINGS] + [report["build_constraints_from_workspace"]]
    overrides = report["overrides_from_workspace"].children
    return IndexSettings(
        indexes=tuple(_index(node, written) for node in locations["indexes"].children),
        find_links=tuple(
            Index(_address(node["url"], written), flat=True)
            for node in locations["flat_index"].children
        ),
        no_index=locations["no_index"].word == "true",
        first_index_only=pip["index_strategy"].word == "FirstIndex",
        torch_backend=pip["torch_backend"].text,
        cut_off=_cut_off(cut_offs["global"]),
        package_cut_offs={node.key: _cut_off(node) or NO_CUT_OFF for node in by_package},
        # An override that is limited to one dependent has a wrapper of another name.
        overridden=frozenset(node["name"].text for node in overrides if node.word == "Requirement"),
        no_sources=frozenset([EVERY_PACKAGE] if sources.word == "All" else sources.leaves()),
        building=digest(building),
        links_by_default=pip["link_mode"].word == "Clone",
        network=_network(report, written),
    )


def _index(node: Node, written: Sequence[str]) -> Index:
    return Index(
        address=_address(node["url"], written),
        name=node["name"].text,
        flat=node["format"].word == "Flat",
        explicit=node["explicit"].word == "true",
        default=node["default"].word == "true",
        authenticate=node["authenticate"].word.lower(),
        ignored_codes=tuple(map(int, node["ignore_error_codes"].leaves())),
        cut_off=_cut_off(node["exclude_newer"]),
    )


def _network(report: Node, written: Sequence[str]) -> Network:
    network = report["network_settings"]
    proxies = {
        scheme: _address(network[f"{scheme}_proxy"], written)
        for scheme in ("http", "https")
        if network[f"{scheme}_proxy"].children
    }
    if direct := ",".join(network["no_proxy"].leaves()):
        proxies["no_proxy"] = direct
    return Network(
        offline=network["connectivity"].word == "Offline",
        system_certificates="System" in network["tls_ca_stores"].word,
        insecure_hosts=tuple(map(_insecure_host, network["allow_insecure_host"].children)),
        proxies=proxies,
        keyring=report["settings"]["keyring_provider"].word == "Subprocess",
        timeout=_seconds(network["read_timeout"].word),
        retries=int(network["retries"].word),
    )


def _insecure_host(node: Node) -> InsecureHost:
    if node.word == "Wildcard":
        return InsecureHost()
    port = node["port"].text
    return InsecureHost(node["scheme"].text or None, node["host"].text, int(port) if port else None)


def _address(node: Node, written: Sequence[str]) -> str:
    host = node["host"].text
    place = f"[{host}]" if ":" in host else host
    if port := node["port"].text:
        place += f":{port}"
    path = node["path"].text
    login = ":".join([*node["username"].leaves(), *node["password"].leaves()])
    if HIDDEN in login:
        login = _written_login(host, port, path, written)
    if login:
        place = f"{login}@{place}"
    query = node["query"].text
    address = f"{node['scheme'].text}://{place}{path}"
    return f"{address}?{query}" if query else address


def _written_login(host: str, port: str, path: str, written: Sequence[str]) -> str:
    for parts in map(urlsplit, written):
        login, _, place = parts.netloc.rpartition("@")
        same_host = parts.hostname == host and (not port or place.endswith(f":{port}"))
        if login and same_host and parts.path.rstrip("/") == path.rstrip("/"):
            return login
    return ""


def _cut_off(node: Node) -> datetime.datetime | None:
    if not node.text:
        return None
    if node.text == "Disabled":
        return NO_CUT_OFF
    if node.text.endswith("Z"):
        return datetime.datetime.fromisoformat(node.text)
    return datetime.datetime.now(datetime.UTC) - datetime.timedelta(seconds=_seconds(node.text))


def _seconds(span: str) -> float:
    """Return the length of a span such as "1w 2d" or "30s"."""
    parts = re.findall(r"([\d.]+)([a-z]+)", span)
    return sum(float(number) * _SECONDS[unit] for number, unit in parts)
