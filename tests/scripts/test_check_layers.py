"""scripts/check-layers finds each kind of fault, in small trees that have only that one."""
import subprocess

import pytest

from support.machine import ROOT

SOUND = {
    "src/base/text.h": "int text(void);",
    "src/base/text.c": "/* stdout */ int text(void) { return *\"puts(\" == '\"'; }",
    "src/query/filter/select.h": '#include "base/text.h"',
    "src/query/tally.h": '#include "query/filter/select.h"',
    "src/cli/main.c": '#include <stdio.h>\n#include "query/tally.h"\n'
                      'int main(void) { return puts("") + text(); }',
    "tests/e2e/report/test_report.py": "",
}


def calls(name, callee):
    return f"int {callee}(void); int {name}(void) {{ return {callee}(); }}"


def check(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    for name in files:
        if name.endswith(".c"):
            target = root / "build/CMakeFiles/core.dir" / f"{name}.o"
            target.parent.mkdir(parents=True, exist_ok=True)
            subprocess.run(["cc", "-c", "-Isrc", name, "-o", target], cwd=root, check=True)
    result = subprocess.run(["/usr/bin/python3", ROOT / "scripts/check-layers", ".", "build"],
                            cwd=root, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (int(bool(result.stdout)), "")
    return result.stdout.splitlines()


def test_a_sound_tree_passes(tmp_path):
    assert check(tmp_path, SOUND) == []


@pytest.mark.parametrize("files, fault", [
    ({"src/base/a.h": '#include "os/clock.h"'}, "src/base/a.h:1: base may not use os"),
    ({"src/elf/a.h": "#include <dwarf/units.h>"}, "elf may not use dwarf"),
    ({"src/process/a.h": '#include "profile/profile.h"'}, "process may not use profile"),
    ({"src/os/a.h": '#include "../cli/a.h"'}, "os may not use .."),
    ({"src/misc/a.h": ""}, "misc has no place"),
    ({"src/query/filter/a.h": '#include "query/rolling/b.h"',
      "src/query/rolling/b.h": '#include "query/tally.h"'}, "query/rolling uses query (b.h:1)"),
    ({"src/os/a.c": calls("a", "b"), "src/os/b.c": calls("b", "c"), "src/os/c.c": calls("c", "a")},
     "os/c.c uses os/a.c (a)"),
    ({"src/os/text.h": ""}, "src/base/text.h has the same name"),
    ({"src/os/a.h": "#define DIE exit(1)"}, "only cli may print or exit"),
    ({"src/api/a.h": '#define SAY fputs("", stderr)'}, "only cli may print or exit"),
    ({f"src/os/{n}.h": "" for n in range(37)}, "src/os: 37 files"),
    ({f"tests/e2e/top/test_{n}.py": "" for n in range(37)}, "tests/e2e/top: 37 files"),
    ({"tests/e2e/test_loose.py": ""}, "move it into the folder"),
])
def test_a_fault_is_named(tmp_path, files, fault):
    [line] = check(tmp_path, SOUND | files)
    assert fault in line


def test_the_object_of_a_deleted_source_does_not_count(tmp_path):
    assert check(tmp_path, {"src/os/a.c": calls("a", "b"), "src/os/b.c": calls("b", "a")})
    (tmp_path / "src/os/b.c").unlink()
    assert check(tmp_path, {}) == []


def test_a_tree_that_was_not_built_does_not_pass(tmp_path):
    assert check(tmp_path, {"src/os/a.h": ""}) == ["build: there are no object files; build first"]
