"""Lets pytest collect the cmocka programs: each TEST(name) in a test_*.c file is one item."""
import functools
import re
import subprocess

import pytest

from support.machine import BUILD, ROOT


class UnitFile(pytest.File):
    def collect(self):
        for name in re.findall(r"^TEST\((\w+)\)", self.path.read_text(), re.MULTILINE):
            yield UnitTest.from_parent(self, name=name)

    @functools.cached_property
    def result(self):
        program = BUILD / self.path.relative_to(ROOT).with_suffix("")
        return subprocess.run([program], stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              text=True, errors="replace", cwd=program.parent)


class UnitTest(pytest.Item):
    def runtest(self):
        result = self.parent.result
        if f"[  SKIPPED ] {self.name}\n" in result.stdout:
            pytest.skip(result.stdout.split(f"] {self.name}\n")[1].splitlines()[0])
        # A sanitizer can fail the program after every test has passed.
        unexplained = result.returncode != 0 and "[  FAILED  ]" not in result.stdout
        if unexplained or f"[       OK ] {self.name}\n" not in result.stdout:
            pytest.fail(result.stdout, pytrace=False)

    def reportinfo(self):
        return self.path, 0, self.name
