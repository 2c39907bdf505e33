"""What the tests of an installed Cairn share."""
import subprocess

from support.machine import BUILD, ROOT, SANITIZED

SANITIZERS = ["-fsanitize=address,undefined"] if SANITIZED else []
# Builds a program with the shared library where it was built.
WITH_LIBRARY = [f"-I{ROOT}/include", f"-L{BUILD}", "-lcairn", f"-Wl,-rpath,{BUILD}", *SANITIZERS]


def output_of(*command, **options):
    """Of a command that must succeed, and warn of nothing."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout + result.stderr
    return result.stdout


def install_build(prefix):
    output_of("cmake", "--install", BUILD, "--prefix", prefix)
    return prefix
