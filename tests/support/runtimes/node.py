"""The builds of Node that tests run."""
import re
import shutil
import struct
from pathlib import Path

import pytest

from support.binaries import tool
from support.machine import TOOLS, need_program

VERSIONS = ("18", "20", "22", "24")


def need_node(version):
    """One of VERSIONS, or the system's."""
    if version == "system":
        return need_program("node")
    path = TOOLS / "node" / version / "bin" / "node"
    if not path.exists():
        pytest.skip(f"Node {version} is not installed; scripts/install-tools gets it")
    return path


def copy_v8(node, folder):
    """Copies the file that holds V8. Gives the copy, and the command that runs it."""
    library = re.search(r"libnode\S* => (\S+)", tool("ldd", node))
    copy = Path(shutil.copy(library[1] if library else node, folder))
    return copy, ["env", f"LD_LIBRARY_PATH={folder}", node] if library else [copy]


def unknown_build(node, folder):
    """The command for a Node that says it has compressed pointers, which Cairn cannot read."""
    copy, command = copy_v8(node, folder)
    symbols = tool("objdump", "--dynamic-syms", "--section-headers", copy)
    address, section = re.search(r"^(\w+) .* (\.\w+)\t.* v8dbg_TaggedSizeLog2$", symbols,
                                 re.M).groups()
    start, offset = re.search(rf" \{section} +\w+ +(\w+) +\w+ +(\w+)", symbols).groups()
    with open(copy, "r+b") as file:
        file.seek(int(address, 16) - int(start, 16) + int(offset, 16))
        file.write(struct.pack("<i", 2))
    return command
