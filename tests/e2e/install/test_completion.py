"""The installed man page, and completion as each shell's user gets it: by typing, in a terminal."""
import os
import pty
import re
import select
import subprocess

import pytest

from support.installed import install_build, output_of
from support.live import ended_afterwards
from support.machine import ROOT, need_program

pytestmark = [pytest.mark.extended, pytest.mark.unsanitized]

COMMANDS = sorted(path.stem for path in ROOT.glob("src/cli/commands/*.c"))

# Ctrl-T shows the line as it stands, and Ctrl-U clears it.
SHELLS = {
    "bash": (["--norc"], """source /usr/share/bash-completion/bash_completion
             bind -x '"\\C-t": printf "<%s%s>" = "$READLINE_LINE"'"""),
    "zsh": (["-f"], """fpath+=($XDG_DATA_DIRS/zsh/*); autoload compinit; compinit -uD; bindkey -e
            show() { printf '<%s%s>' = $BUFFER }; zle -N show; bindkey '^T' show"""),
    "fish": (["--private"], """set fish_autosuggestion_enabled 0
             bind \\ct 'printf "<%s%s>" = (commandline)'"""),
}


@pytest.fixture(scope="module")
def prefix(module_folder):
    return install_build(module_folder / "prefix")


@pytest.fixture(scope="module", params=SHELLS)
def completed(request, prefix, module_folder):
    """Gives a line as a Tab at its end leaves it."""
    options, setup = SHELLS[request.param]
    home = module_folder / request.param
    # Without this folder, fish would begin by reading every man page.
    (home / ".local/share/fish/generated_completions").mkdir(parents=True)
    (home / "setup").write_text(setup + "\nprintf '<%s>' =\n")
    (home / "yesterday.cairn").touch()
    environment = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": home, "TERM": "xterm",
                   "XDG_DATA_DIRS": prefix / "share"}
    terminal, inner = pty.openpty()

    def typed(keys):
        os.write(terminal, keys.encode())
        seen = b""
        while not (line := re.search(rb"<=(.*?)>", seen)):
            assert select.select([terminal], [], [], 60)[0], seen
            seen += os.read(terminal, 4096)
        return line[1].decode()

    command = ["setsid", "--ctty", need_program(request.param), *options]
    with ended_afterwards(subprocess.Popen(command, cwd=home, env=environment, stdin=inner,
                                           stdout=inner, stderr=inner)):
        typed("source setup\n")
        yield lambda line: typed(f"\x15{line}\t\x14").rstrip()
    os.close(terminal)
    os.close(inner)


def test_every_command_is_completed(completed):
    for command in COMMANDS:
        assert completed(f"cairn {command[:-1]}") == f"cairn {command}"


@pytest.mark.parametrize("typed, rest", [
    ("help annot", "ate"),
    ("record --freq", "uency"),
    ("report a.cairn --no-inl", "ine"),
    ("report --sort to", "tal"),
    ("record --method b", "pf"),
    ("record -e page-f", "aults"),
    ("export -f spee", "dscope"),
    ("view --include argu", "ments"),
    ("report yest", "erday.cairn"),
    ("report --json yest", "erday.cairn"),
    ("export -o yest", "erday.cairn"),
    ("record -- cairn annot", "ate"),
])
def test_options_choices_and_files_are_completed(completed, module_folder, typed, rest):
    assert completed(f"cairn {typed}") == f"cairn {typed}{rest}"
    assert not list(module_folder.glob("*/[?]"))


def test_the_man_page_has_every_command_and_option_and_no_fault(prefix, cairn):
    page = output_of(need_program("man"), "--warnings", "-l", prefix / "share/man/man1/cairn.1.gz",
                     env={"PATH": "/usr/bin:/bin", "MANWIDTH": "1000"})
    for command in COMMANDS:
        assert f"\n   cairn {command} " in page
        text = cairn.run(command, "--help").stdout
        options = re.findall(r"^  (?:-., | {4})(--[a-z-]+)", text, re.M)
        assert options and [name for name in options if not re.search(rf"{name}\b", page)] == []
