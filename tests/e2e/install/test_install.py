"""`make install`, `make deb` and a build from a git URL, each from a copy that then goes away."""
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.installed import output_of
from support.machine import ROOT, need_program
from support.program import Cairn

pytestmark = [pytest.mark.extended, pytest.mark.unsanitized, pytest.mark.timeout(900)]

PREFIX = "opt/some where"
INSTALLED = ["bin/cairn", "include/cairn.h", "lib/systemd/system/cairn.service",
             "lib/sysusers.d/cairn.conf", "share/man/man1/cairn.1.gz",
             "share/bash-completion/completions/cairn", "share/doc/cairn/copyright",
             "share/fish/vendor_completions.d/cairn.fish", "include/cairn_mark.h"]

CONSUMER = """
cmake_minimum_required(VERSION 3.20)
project(consumer LANGUAGES C)
{}
foreach(kind cairn static)
  add_executable(with_${{kind}} own_stacks.c)
  target_link_libraries(with_${{kind}} PRIVATE cairn::${{kind}})
endforeach()
"""


def copy_of_sources(path):
    return shutil.copytree(ROOT, path, ignore=lambda folder, names: [
        name for name in names if name == "node_modules" or
        (Path(folder) == ROOT and re.match(r"\.|build|tests|bench", name))])


def build(*command, **options):
    """Apart from the `make` that runs the tests."""
    environment = {name: value for name, value in os.environ.items()
                   if not name.startswith(("MAKE", "MFLAGS"))}
    subprocess.run(list(map(str, command)), env=environment, check=True, **options)


@pytest.fixture(scope="module")
def made(module_folder):
    """One build serves both targets. To save time, it is not optimised."""
    need_program("dpkg-shlibdeps")
    sources = copy_of_sources(module_folder / "sources")
    make = ["make", "-C", sources, "BUILD=build", "CMAKE_FLAGS=-DCMAKE_BUILD_TYPE=None"]
    build(*make, "install", f"PREFIX=/{PREFIX}", f"DESTDIR={module_folder}/staged here")
    build(*make, "deb")
    package, = sources.glob("build/*.deb")
    package.rename(module_folder / "cairn.deb")
    shutil.rmtree(sources)
    output_of("dpkg-deb", "--raw-extract", "cairn.deb", "unpacked", cwd=module_folder)
    return module_folder


@pytest.fixture(params=["install", "deb"])
def installation(request, made):
    """Where the files are, and where they are meant to end up."""
    staging, prefix = ("staged here", PREFIX) if request.param == "install" else ("unpacked", "usr")
    return made / staging / prefix, f"/{prefix}"


def test_everything_is_under_destdir_and_prefix(made):
    files = [path for path in (made / "staged here").rglob("*") if not path.is_dir()]
    assert files and all(path.is_relative_to(made / "staged here" / PREFIX) for path in files)
    assert not Path("/", PREFIX).exists()


def test_the_files_name_neither_the_sources_nor_destdir(made, installation):
    folder, _ = installation
    assert [name for name in INSTALLED if not (folder / name).is_file()] == []
    contents = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert [path for path, data in contents.items()
            if not data.startswith((b"\x7fELF", b"!<arch>")) and bytes(made) in data] == []


def test_the_service_runs_the_installed_program_and_is_not_enabled(installation):
    folder, prefix = installation
    assert f'ExecStart="{prefix}/bin/cairn" record' in (folder / INSTALLED[2]).read_text()
    assert not list(folder.parent.rglob("*.wants"))


def test_the_main_job_needs_no_checkout(installation, folder, compiled):
    cairn = Cairn(folder)
    cairn.path = installation[0] / "bin/cairn"
    cairn.record("--", compiled("recording/shares.c", "-pthread"), 200)
    assert "spin" in [row["name"] for row in cairn.json("report")["functions"][:3]]
    cairn.run("view", "-o", "page.html")
    assert "<script" in (folder / "page.html").read_text()


def packages_of(sonames):
    paths = [f"*/lib/{platform.machine()}-linux-gnu/{name}" for name in sonames]
    return {line.split(":")[0] for line in output_of("dpkg-query", "--search", *paths).splitlines()}


def test_the_package_depends_on_what_is_linked_and_recommends_what_is_loaded(made):
    def listed(field):
        names = output_of("dpkg-deb", "--field", made / "cairn.deb", field).split(",")
        return {name.split()[0] for name in names}

    binaries = [made / "unpacked/usr/bin/cairn", *made.glob("unpacked/usr/lib/*/libcairn.so")]
    linked = set(re.findall(r"\(NEEDED\).*\[(lib.*)\]", output_of("readelf", "-dW", *binaries)))
    named = set(re.findall(r"^lib[\w-]+\.so\.\d+$", output_of("strings", binaries[0]), re.M))
    assert listed("Depends") == packages_of(linked) | {"libcapstone4"}  # any recording may load it
    assert listed("Recommends") | listed("Depends") >= packages_of(named) > packages_of(linked)


def assert_consumer_works(cairn, finding, *options):
    folder = cairn.folder
    (folder / "CMakeLists.txt").write_text(CONSUMER.format(finding))
    shutil.copy(ROOT / "examples/library/own_stacks.c", folder)
    build("cmake", "-S", ".", "-B", "build", *options, cwd=folder)
    build("make", "-C", "build", "-j", os.cpu_count(), "with_cairn", "with_static", cwd=folder)
    for kind in ("cairn", "static"):
        output_of(folder / f"build/with_{kind}", folder / f"{kind}.pb.gz")
        assert cairn.json("report", f"{kind}.pb.gz")["weight"] == 65632


def test_a_cmake_project_finds_the_installed_library(installation, cairn):
    assert_consumer_works(cairn, "find_package(cairn REQUIRED)",
                          f"-DCMAKE_PREFIX_PATH={installation[0]}")


def test_a_cmake_project_fetches_the_library_from_a_git_url(cairn, folder):
    origin = copy_of_sources(folder / "origin")
    git = [need_program("git"), "-C", origin, "-c", "user.name=test", "-c", "user.email=test@test"]
    for arguments in ("init -q -b main", "add .", "commit -q --no-gpg-sign -m all"):
        output_of(*git, *arguments.split())
    assert_consumer_works(cairn, f"""
        include(FetchContent)
        FetchContent_Declare(cairn GIT_REPOSITORY file://{origin} GIT_TAG main)
        FetchContent_MakeAvailable(cairn)""")
