"""javac compiling one of the JDK's own modules, under Cairn and under async-profiler."""
import zipfile
from collections.abc import Iterator
from pathlib import Path

from bench.live import Recorder
from bench.managed import Peer, beside_peer, folded_share, timed
from bench.measure import TOOLS, Command, Figure, Skipped

JDK = TOOLS / "java" / "21" / "lib" / "jvm"
MODULE = "java.net.http"
# Where async-profiler's whole stacks begin: those of Java threads at their first method.
ENTRIES = ("com/sun/tools/javac/Main.main", "sun/launcher/LauncherHelper.checkAndLoadMain",
           "java/lang/System.initPhase1", "java/lang/System.initPhase2", "clone3", "clone")


def extracted(archive: Path, prefix: str, folder: Path) -> list[str]:
    with zipfile.ZipFile(archive) as members:
        return [members.extract(name, folder) for name in members.namelist()
                if name.startswith(prefix) and not name.endswith("/")]


def whole_share(folded: Path) -> float:
    return folded_share(folded, lambda stack: stack.split(";")[0] in ENTRIES)


def run(folder: Path) -> Iterator[Figure]:
    jar = next(TOOLS.glob("java/async-profiler-*.jar"), None)
    if not jar or not JDK.exists():
        raise Skipped("needs JDK 21 and async-profiler, which `make bench` installs")
    [agent] = extracted(jar, "linux-x64/", folder)
    sources = extracted(JDK / "lib" / "src.zip", f"{MODULE}/", folder)
    folded = folder / "peer.folded"

    def javac(*options: str) -> Command:
        return timed([JDK / "bin" / "javac", *options, "-nowarn", "-d", "classes", "--patch-module",
                      f"{MODULE}={folder / MODULE}", *sources])

    agent_path = f"-J-agentpath:{agent}=start,event=cpu,interval=1001001,collapsed,file={folded}"
    peer = Peer("async-profiler", javac(agent_path), lambda: whole_share(folded))
    yield from beside_peer(Recorder(folder), "javac", javac(), peer, runs=4)
