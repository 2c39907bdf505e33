"""`cairn view` and the html format, short of a browser."""
import base64
import hashlib
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from support.machine import BUILD
from support.page import facts_of


@pytest.fixture(autouse=True)
def profile(folder):
    (folder / "shop.c").write_text("".join(f"line {line};\n" for line in range(1, 200)))
    command = [BUILD / "tests" / "tools" / "viewer_fixture", folder / "shop.c"]
    (folder / "profile.cairn").write_bytes(subprocess.check_output(command))


@pytest.fixture
def desktop(folder):
    """An environment whose xdg-open notes what it was given in the file `opened`."""
    opener = folder / "xdg-open"
    opener.write_text(f'#!/bin/sh\necho "$@" >{folder}/opened\n')
    opener.chmod(0o755)
    os.mkfifo(folder / "opened")
    return {"PATH": str(folder), "TMPDIR": str(folder), "DISPLAY": ":0"}


def test_the_page_is_opened_and_its_path_printed(cairn, folder, desktop):
    result = cairn.run("view", env=desktop)
    page = Path(result.stdout.strip())
    assert (folder / "opened").read_text() == result.stdout and result.stderr == ""
    assert page.parent == folder and page.read_text().startswith("<!doctype html>")
    assert page.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("change", [{"SSH_CONNECTION": "a"}, {"DISPLAY": ""}, {"SUDO_UID": "1"}])
def test_away_from_a_desktop_only_the_path_is_printed(cairn, desktop, change):
    result = cairn.run("view", env={**desktop, **change})
    assert Path(result.stdout.strip()).is_file()
    assert "open that page in a browser" in result.stderr


def test_the_chosen_browser_is_used_even_over_ssh(cairn, folder, desktop):
    chosen = {"BROWSER": str(folder / "xdg-open"), "PATH": "/absent", "SSH_CONNECTION": "a"}
    assert cairn.run("view", env={**desktop, **chosen}).stdout == (folder / "opened").read_text()


def test_a_missing_browser_is_named_and_the_page_kept(cairn, desktop):
    result = cairn.run("view", env={**desktop, "BROWSER": "absent"})
    assert "absent did not open the page" in result.stderr
    assert Path(result.stdout.strip()).is_file()


def test_a_bad_profile_leaves_no_page(cairn, folder, desktop):
    assert "absent.cairn" in cairn.refusal("view", "absent.cairn", env=desktop)
    assert not list(folder.glob("*.html"))


def test_view_and_export_write_the_same_page(cairn, folder, desktop):
    result = cairn.run("view", "-o", "viewed.html", env=desktop)
    assert (result.stdout, result.stderr) == ("", "")
    cairn.run("export", "-o", "exported.html")
    assert (folder / "viewed.html").read_bytes() == (folder / "exported.html").read_bytes()


def test_the_policy_allows_only_the_pages_own_code(cairn):
    page = cairn.run("view", "-o", "-").stdout
    policy = re.search(r'Content-Security-Policy" content="([^"]*)"', page)[1]
    assert policy.startswith("default-src 'none';")
    for tag in ("script", "style"):
        code = re.search(f"<{tag}>(.*?)</{tag}>", page, re.DOTALL)[1]
        digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
        assert f"{tag}-src 'sha256-{digest}'" in policy
    assert "onerror" not in page and "onerror" in facts_of(page)


def test_only_source_near_samples_is_in_the_page(cairn):
    command = "view", "-o", "-", "--include", "source", "--source-dir", "."
    facts = json.loads(facts_of(cairn.run(*command, "--focus", "flush").stdout))
    lines = [f"line {line};" for line in range(107, 116)]
    assert facts["sources"][0]["excerpts"] == [{"firstLine": 107, "lines": lines}]
    assert "line 112;" not in facts_of(cairn.run(*command, "--no-source").stdout)


@pytest.mark.parametrize("command", [["view"], ["export", "-f", "html"]], ids=lambda c: c[0])
def test_source_that_has_moved_is_found_as_annotate_finds_it(cairn, folder, command):
    (folder / "moved").mkdir()
    (folder / "shop.c").rename(folder / "moved" / "shop.c")
    command = *command, "-o", "-", "--include", "source"
    assert "line 112;" not in facts_of(cairn.run(*command).stdout)
    assert "line 112;" in facts_of(cairn.run(*command, "--source-dir", "moved").stdout)


def test_what_a_selection_leaves_out_is_not_in_the_page(cairn):
    facts = facts_of(cairn.run("view", "-o", "-", "--thread", "worker", "--hide", "walk").stdout)
    assert "visit" in facts
    assert not [name for name in ("walk", "flusher", "libblob") if name in facts]
