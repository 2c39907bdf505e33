/** The flame graph and the timeline: what is drawn, and what the pointer and the keys do to it. */
import assert from "node:assert/strict";
import { lane, lines, test } from "./harness";

const RUNNING = ["shop.cairn", "--event", "cpu-clock"];

test("the tooltip has the whole name, module, line and cost", async (viewer) => {
  await viewer.open(...RUNNING);
  const text = await viewer.point(5, 0.05);
  assert.match(text, /^parse_number\s+shop · shop\.c:50 · inlined/);
  assert.match(text, /Total\s+20\.6%\s+320 ms\s+320/);
  assert.match(await viewer.point(5, 0.22), /^memcpy\s+libc\.so\.6/);
  assert.equal(await viewer.point(5, 0.35), "");
});

test("a double click zooms, and Back returns", async (viewer) => {
  await viewer.open(...RUNNING);
  assert.match(await viewer.point(3, 0.45), /^handle_search/);
  await viewer.doubleClickHere();
  assert.match(await viewer.point(4, 0.01), /^walk/);
  assert.match(await viewer.point(4, 0.99), /^memcpy/);
  await viewer.travel(-1);
  assert.match(await viewer.point(4, 0.01), /^parse/);
  await viewer.doubleClickHere();
  await viewer.click("Reset zoom");
  assert.match(await viewer.point(3, 0.45), /^handle_search/);
});

test("the graph hangs, inverts, and folds recursion", async (viewer) => {
  await viewer.open(...RUNNING);
  assert.match(await viewer.point(8, 0.45), /^walk/);
  await viewer.click("Fold recursion");
  assert.equal(await viewer.point(5, 0.45), "");
  assert.match(await viewer.point(4, 0.45), /^walk[^]*Self\s+15\.5%/);
  await viewer.click("Icicle");
  assert.match(await viewer.point(1, 0.1, "top"), /^main/);
  await viewer.click("Invert");
  assert.match(await viewer.point(1, 0.65, "top"), /^memcpy/);
  assert.match(await viewer.point(2, 0.65, "top"), /^parse/);
});

test("callees too narrow to draw are a filler that opens", async (viewer) => {
  await viewer.openText(`main;wide 3000\nmain 1000\n${lines(6000, (i) => `main;thin${i} 1`)}`);
  assert.match(await viewer.point(2, 0.5), /^6,000 narrow callees[^]*Total\s+60\.0%/);
  assert.equal((await viewer.frameColour(2, 0.5))[3], 255);
  assert.equal(await viewer.point(2, 0.95), "");
  await viewer.point(2, 0.5);
  await viewer.doubleClickHere();
  assert.match(await viewer.point(2, 0.99), /^375 narrow callees/);
  await viewer.doubleClickHere();
  await viewer.followOwnLink();
  assert.match(await viewer.point(2, 0.5), /^thin\d+/);
  await viewer.says(".footer", /Only 375 narrow callees/);
  await viewer.press("Backspace", "ArrowUp", "ArrowRight");
  await viewer.says(".tooltip", /^6,000 narrow callees/);
});

/** How each kind of dichromat sees a colour, after Machado, Oliveira and Fernandes (2009). */
const EYES = {
  protanopia: [0.152, 1.053, -0.205, 0.115, 0.786, 0.099, -0.004, -0.048, 1.052],
  deuteranopia: [0.367, 0.861, -0.228, 0.28, 0.673, 0.047, -0.012, 0.043, 0.969],
  tritanopia: [1.256, -0.077, -0.179, -0.078, 0.931, 0.148, 0.005, 0.691, 0.304],
};

function seen(colour: number[], eye: number[]): number[] {
  const linear = colour.slice(0, 3).map((value) => (value / 255) ** 2.2);
  const mixed = [0, 3, 6].map((row) => linear.reduce((sum, v, i) => sum + v * eye[row + i], 0));
  return mixed.map((value) => 255 * Math.max(0, value) ** (1 / 2.2));
}

test("each origin has a colour that every eye tells from the others", async (viewer) => {
  await viewer.open(...RUNNING);
  const frames = { own: [1, 0.1], library: [5, 0.26], kernel: [5, 0.62], jit: [1, 0.8] };
  for (const theme of ["light", "dark"]) {
    await viewer.visit(`#theme=${theme}`);
    const colours: [string, number[]][] = [];
    for (const [origin, [depth, across]] of Object.entries(frames)) {
      const colour = await viewer.frameColour(depth, across);
      for (const [name, eye] of Object.entries(EYES)) {
        for (const [other, theirs] of colours) {
          const gap = Math.hypot(...seen(colour, eye).map((v, i) => v - seen(theirs, eye)[i]));
          assert(gap > 40, `${origin} and ${other} are ${gap} apart in ${theme} ${name}`);
        }
      }
      colours.push([origin, colour]);
    }
  }
});

test("a function keeps its colour from profile to profile", async (viewer) => {
  await viewer.open(...RUNNING);
  const colour = await viewer.frameColour(3, 0.45);
  await viewer.open("slow.cairn", "--focus", "handle_search");
  assert.deepEqual(await viewer.frameColour(3, 0.45), colour);
});

test("the timeline shows who ran, who waited, and what was lost", async (viewer) => {
  await viewer.open();
  await viewer.visit("#window=0.1_0.15");
  const at = (name: string, ms: number): Promise<number[]> =>
    viewer.pixel(`${lane(name)} canvas`, ms / 50, 9);
  const legend = async (name: string): Promise<number[]> => {
    const index = (await viewer.texts("#timeline .entry")).indexOf(name);
    const swatch = `#timeline .entry:nth-child(${index + 1}) i`;
    const colour = await viewer.within(swatch, (made) => getComputedStyle(made).backgroundColor);
    return [...Array.from(colour.matchAll(/\d+/g), Number), 255];
  };
  assert.deepEqual(await at("worker", 4.5), await legend("Running"));
  assert.deepEqual(await at("worker", 27), await legend("Waiting for CPU"));
  assert.deepEqual(await at("flusher", 22), await legend("Blocked"));
  assert.deepEqual(await at("worker", 45), [0, 0, 0, 0]);

  await viewer.click("Zoom out");
  const axis = await viewer.box("#axis");
  const mark = await viewer.box('[title="25 samples lost"]');
  assert(Math.abs((mark.x - axis.x) / axis.width - 0.75) < 0.01);
});

test("everything is within reach of the keyboard", async (viewer) => {
  await viewer.openWithSourceText(...RUNNING);
  await viewer.press("ArrowUp", "ArrowUp", "ArrowUp", "ArrowRight");
  await viewer.says(".tooltip", /^handle_search/);
  await viewer.press("Enter");
  assert.match(await viewer.point(4, 0.99), /^memcpy/);
  await viewer.press("Backspace");
  assert.match(await viewer.point(3, 0.99), /^handle_upload/);

  await viewer.press("x", "2", "ArrowDown", "ArrowRight", "h");
  await viewer.press("t", "Home", "ArrowDown", "ArrowDown", "Enter");
  await viewer.press("Shift+ArrowLeft", "Shift+ArrowLeft", "ArrowRight");
  const range = await viewer.rangeOptions();
  assert(Math.abs(Number(range[1]) - 0.1) < 0.005 && Math.abs(Number(range[3]) - 1.9) < 0.005);
  const filters = ["--ignore", "handle_search", "--hide", "serve", "--thread", "worker"];
  await viewer.equalsReport(...filters, ...range);

  await viewer.press("c", "/", "w", "a", "l", "k", "Enter", "ArrowDown", "Enter");
  await viewer.says("#source", /line 75/);
  await viewer.press("Escape", "Escape", "?");
  await viewer.says("dialog", /Go to the timeline/);
  await viewer.press("Escape");
  await viewer.equalsReport();
});
