"""ELF files with functions at chosen addresses, for any processor that has an assembler here."""
import platform
from dataclasses import dataclass

import pytest

from support.binaries import tool


@dataclass
class Toolchain:
    prefix: str
    flags: tuple
    layout: str  # of two addresses, for the struct module
    preamble: str = ""

    def link(self, folder, sections, overhang=0):
        """`sections` gives for each address the sizes of the functions there, by name.

        `_etext` stands `overhang` bytes before the end of the last.
        """
        if not self.prefix and platform.machine() != "x86_64":
            pytest.skip("needs an x86 assembler")
        source, script = [], []
        for address, functions in sections.items():
            name = f".text.at{address:x}" if script else ".text"
            source.append(f'.section {name}, "ax"')
            script.append(f"{name} {address:#x} : {{ *({name}) }}")
            for function, size in functions.items():
                source += [self.preamble, f".globl {function}", f".type {function}, %function",
                           f"{function}: .skip {size}", f".size {function}, {size}"]
        # gprof gives no time to the last symbol of all.
        source += [".globl _etext", f"_etext = . - {overhang}"]
        (folder / "tiny.s").write_text("\n".join(source) + "\n")
        (folder / "tiny.ld").write_text("SECTIONS { %s }" % " ".join(script))
        tool(f"{self.prefix}gcc", *self.flags, "-nostdlib", "-static", "-Wl,--build-id=none",
             "-T", folder / "tiny.ld", folder / "tiny.s", "-o", folder / "tiny.elf")
        return folder / "tiny.elf"

    @property
    def gprof(self):
        return f"{self.prefix}gprof"


X86 = Toolchain("", ("-m32",), "<II")
X86_64 = Toolchain("", (), "<QQ")
THUMB = Toolchain("arm-none-eabi-", ("-mthumb",), "<II", ".thumb_func")
TOOLCHAINS = [
    pytest.param(X86, id="x86"),
    pytest.param(X86_64, id="x86-64"),
    pytest.param(THUMB, id="thumb", marks=pytest.mark.extended),
    pytest.param(Toolchain(THUMB.prefix, ("-mthumb", "-mbig-endian"), ">II", THUMB.preamble),
                 id="thumb-big-endian", marks=pytest.mark.extended),
    pytest.param(Toolchain("riscv64-unknown-elf-", ("-march=rv32imac", "-mabi=ilp32"), "<II"),
                 id="rv32", marks=pytest.mark.extended),
]
