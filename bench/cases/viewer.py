"""The viewer on a million samples, beside speedscope on the same profile in the same browser."""
import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench.measure import (BENCH_TOOLS, CAIRN, ROOT, TOOLS, Figure, Skipped, cost_of, need_program,
                           output_of)

SAMPLES = 1_000_000
STACKS = 100_000
MODULES = ROOT / "web" / "node_modules"
SPEEDSCOPE = TOOLS / "consumers/node_modules/speedscope/dist/release/index.html"
# A gesture ends at a frame of the screen, so equal work can differ by this much.
FRAME_MS = 17


def make_profile(path: Path, samples: int) -> Path:
    with path.open("wb") as out:
        maker = BENCH_TOOLS / "viewer_profile"
        subprocess.run([maker, str(samples), str(STACKS)], stdout=out, check=True)
    return path


def speedscope_input(profile: Path) -> Path:
    """Its own format with equal stacks added up, by way of folded stacks. That has no times or
    threads, but speedscope draws it sooner than every sample, folded stacks or pprof."""
    folded, summed = profile.with_suffix(".folded"), profile.with_suffix(".speedscope.json")
    output_of([CAIRN, "export", "-f", "folded", "-o", folded, profile])
    output_of([CAIRN, "export", "-f", "speedscope", "-o", summed, folded])
    return summed


def size_of(path: Path) -> str:
    return f"{path.stat().st_size / 1e6:.1f} MB"


def run(folder: Path) -> Iterator[Figure]:
    need_program("chromium")
    if not (MODULES / "playwright-core").is_dir():
        raise Skipped("playwright-core is not installed; scripts/tools/viewer gets it")
    driver = folder / "driver.cjs"
    output_of([need_program("esbuild"), ROOT / "web/bench/main.ts", "--bundle", "--platform=node",
               "--external:playwright-core", f"--outfile={driver}"])

    large = make_profile(folder / "large.cairn", SAMPLES)
    small = make_profile(folder / "small.cairn", STACKS)
    pages = [profile.with_suffix(".html") for profile in (large, small)]
    cost = cost_of([CAIRN, "view", "-o", pages[0], large])
    output_of([CAIRN, "view", "-o", pages[1], small])
    urls = [page.as_uri() for page in pages]
    summed = speedscope_input(large) if SPEEDSCOPE.exists() else None
    peer_words = [SPEEDSCOPE.as_uri(), str(summed)] if summed else []
    times = json.loads(output_of([need_program("node"), driver, *urls, *peer_words],
                                 env={**os.environ, "NODE_PATH": str(MODULES)}))

    skipped = "skipped: speedscope is not installed"
    yield Figure(f"Viewer: the page of {SAMPLES:,} samples and {STACKS:,} stacks",
                 f"{size_of(pages[0])}, written in {cost.wall_s:.1f} s",
                 f"speedscope's summed stacks {size_of(summed)}" if summed else skipped)
    peer = times["speedscope"]
    ratio = peer / times["picture"] if peer else 0
    yield Figure("Viewer: first picture", f"{times['picture']:.0f} ms",
                 f"speedscope (no GPU) {peer:.0f} ms, {ratio:.1f}x" if peer else skipped,
                 target="2x as soon", met=ratio >= 2 if peer else None)
    zoom_ms, small_zoom_ms = times["large"]["zoom"], times["small"]["zoom"]
    yield Figure("Viewer: zoom", f"{zoom_ms:.0f} ms",
                 floor=f"{small_zoom_ms:.0f} ms with a tenth of the samples",
                 target="no growth beyond one frame", met=zoom_ms <= small_zoom_ms + FRAME_MS)
    yield Figure("Viewer: a new range", f"{times['large']['range']:.0f} ms")
