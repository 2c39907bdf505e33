/** The heap's track, and what a range of it shows. */
import assert from "node:assert/strict";
import { test, type Viewer } from "./harness";

test("a real heap has a track, and a range of it shows what grew", async (viewer) => {
  await viewer.open("heap");
  const { peak_space: peak } = viewer.json("heap") as { peak_space: number };
  assert.equal(await viewer.figure("#heap .muted"), peak);
  const isFilled = async (up: number): Promise<boolean> =>
    (await viewer.pixel("#heap canvas", 0.8, up))[3] > 0;
  assert.deepEqual([await isFilled(14), await isFilled(19)], [true, false]); // 40 of 90 MiB

  const late = await viewer.drag(0.55, 0.9);
  await viewer.equalsReport("--event", "inuse_space", ...late);
  assert.deepEqual(
    (await viewer.rows("functions")).filter((row) => row.self).map((row) => row.name),
    ["drip"],
  );
  await viewer.equalsReport("--event", "inuse_space", ...(await viewer.drag(0, 0.2)));
  await viewer.clickOn("#axis");
  await viewer.equalsReport("--event", "inuse_space");
  assert.doesNotMatch(await viewer.text("header select"), /_\w+ \+/);
  for (const event of ["inuse_objects", "peak_space", "alloc_space"]) {
    await viewer.chooseEvent(event);
    await viewer.equalsReport("--event", event);
  }
  await viewer.clickOn("#heap .label");
  await viewer.says("#totals", /inuse_space/);
});

const SPACES = {
  allocated: "alloc_space",
  "at-the-peak": "peak_space",
  "not-freed": "inuse_space",
};
type Figures = Record<string, number>;
type Heap = Figures & { sites: Figures[] };

async function equalsHeap(viewer: Viewer, ...selection: string[]): Promise<Heap> {
  await viewer.tab("Heap");
  const heap = viewer.json("heap", ...selection) as Heap;
  const columns = Object.entries({ site: "name", blocks: "alloc_objects", ...SPACES });
  const found = (await viewer.rows("sites")).map((row) => columns.map(([id]) => row[id]));
  const expected = heap.sites
    .map((site) => columns.map(([, key]) => site[key]))
    .filter((figures) => figures.slice(1).some(Boolean));
  assert.deepEqual(found.sort(), expected.sort());
  return heap;
}

test("a real heap has the command's table, whose figures lead to the graph", async (viewer) => {
  await viewer.open("heap");
  await equalsHeap(viewer);
  await viewer.says("#totals", /alloc_space/);
  assert.equal(await viewer.count(".margin"), 0);
  const late = await viewer.drag(0.55, 0.9);
  await equalsHeap(viewer, ...late);
  await viewer.clickOn("#sites .row:has([title=drip]) [data-column=at-the-peak] button");
  await viewer.says("#details .whole-name", /^drip$/);
  await viewer.equalsReport("--event", "peak_space", ...late);
});

test("real samples of two heaps have margins, and each process its own peak", async (viewer) => {
  await viewer.open("heaps.cairn");
  const heap = await equalsHeap(viewer);
  const margins = (within: string): Promise<number[]> => viewer.figures(`${within} .margin`);
  const marginsOf = (figures: Figures): number[] =>
    Object.values(SPACES).flatMap((key) => (figures[key] ? figures[`${key}_margin`] : []));
  assert.deepEqual(await margins("#heap-totals"), marginsOf(heap));
  const drips = heap.sites.filter(({ name }) => `${name}` === "drip");
  const found = await margins("#sites .row:has([title=drip])");
  assert(found.length > 0);
  assert.deepEqual(found.sort(), drips.flatMap(marginsOf).sort());

  await viewer.pickLane("short");
  const { peak_space: peak } = await equalsHeap(viewer, "--process", "short");
  assert.equal(await viewer.figure("#heap .muted"), peak);
  await viewer.press("c");
  await equalsHeap(viewer, ...(await viewer.drag(0.7, 0.9)));

  await viewer.open("heaps.cairn", "--ignore", "spike");
  await equalsHeap(viewer);
  await viewer.says("#view", /knows no other peak/);
});

test("a profile without a heap has no track for it", async (viewer) => {
  await viewer.open();
  assert.equal(await viewer.count("#heap"), 0);
});
