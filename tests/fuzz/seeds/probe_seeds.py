"""Seeds for the targets `programs` and `spans`."""
import re
import shutil

from fuzz.seeds.code_seeds import SMALL
from fuzz.seeds.parts import output_of, parts
from support.machine import ROOT

# It has a span's ways out, a jump table, marks and an allocator.
PROBED = """
#include <cairn_mark.h>
int elsewhere(int);
__attribute__((noinline)) static int near(int n) { return n > 3 ? elsewhere(n) : n; }
int handle(int n, int (*next)(int)) {
    cairn_mark_label("a", "b");
    switch (n) {
    case 10: n = elsewhere(3); case 11: n = elsewhere(n); case 12: n *= elsewhere(5);
    case 13: n += elsewhere(7); case 14: n -= elsewhere(9);
    }
    return n > 9 ? next(n) : n > 5 ? near(n) : n ? elsewhere(n) : 0;
}
int main(int n) { cairn_mark_begin("a"); return handle(n, 0) + 1; }
void *malloc(unsigned long size) { return (void *)size; }
void free(void *block) {}
"""
PYTHON = """
long _PyRuntime[128] = {1, 1, 0, [3 ... 127] = 8}, PyCode_Type, Py_Version = 0x030d00f0;
void PyEval_EvalFrameEx(void) {}
int _PyEval_EvalFrameDefault(int n) { return n + 1; }
"""
ENTRY, REENTRY, RETURN, JUMP, RETURNED = 1, 2, 4, 8, 16
BEGIN, END, LABEL, PAUSE, RESUME = range(1, 6)


def v8_source():
    names = re.findall(r'{"(\w+)", AT', (ROOT / "src/runtime/v8/v8_layout.c").read_text())
    return ("".join(f"int v8dbg_{name} = 3;" for name in ["SmiTag", *names])
            + "int _ZN2v88internal7Version6major_E = 12, _ZN2v88internal7Version6minor_E = 4;"
            + "char _ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE[6] = {1};")


def programs(folder):
    for compiler, source in [("gcc", PROBED), ("aarch64-linux-gnu-gcc", PROBED), ("gcc", PYTHON),
                             ("gcc", v8_source())]:
        if shutil.which(compiler):
            output_of(compiler, *SMALL.split(), "-g0", "-shared", "-fPIC", f"-I{ROOT}/include",
                      "-xc", "-", "-o", folder / "probed", input=source.encode())
            yield (folder / "probed").read_bytes()


def hits():
    def call(roles, sp, span=0, goroutine=0):
        return bytes([120, 0, roles, 0, span, sp, 1, goroutine])

    def mark(kind, texts=b"a\0"):
        return bytes([1, 1, 0, kind, 0, 0, 0, 0]) + texts

    yield parts(call(ENTRY, 64), call(ENTRY, 32, 1), call(JUMP, 32), call(RETURNED, 40),
                call(REENTRY, 64), call(ENTRY, 64), call(RETURN, 64), call(ENTRY, 8, 0, 5), "",
                call(ENTRY, 16))
    yield parts(mark(LABEL, b"key\0value\0"), mark(BEGIN), mark(END), mark(PAUSE), mark(RESUME))


def probe_seeds(folder):
    return {"programs": list(programs(folder)), "spans": list(hits())}
