/** The heap's track, and what a range of it shows. */
import assert from "node:assert/strict";
import { test, type Viewer } from "./harness";

test("a real heap has a track, and a range of it shows what grew", async (viewer) => {
  await viewer.open("heap");
  const { peak_space: peak } = viewer.json("heap") as { peak_space: number };
  assert.equal(await viewer.figure("#heap .muted"), peak);
  const track = viewer.page.locator("#heap canvas");
  const isFilled = async (up: number): Promise<boolean> =>
    (await viewer.pixel(track, 0.8, up))[3] > 0;
  assert.deepEqual([await isFilled(14), await isFilled(19)], [true, false]); // 40 of 90 MiB

  const late = await viewer.drag(0.55, 0.9);
  await viewer.equalsReport("--event", "inuse_space", ...late);
  assert.deepEqual(
    (await viewer.rows("functions")).filter((row) => row.self).map((row) => row.name),
    ["drip"],
  );
  await viewer.equalsReport("--event", "inuse_space", ...(await viewer.drag(0, 0.2)));
  await viewer.page.locator("#axis").click();
  await viewer.equalsReport("--event", "inuse_space");
  assert.doesNotMatch(await viewer.text("header select"), /_\w+ \+/);
  for (const event of ["inuse_objects", "peak_space", "alloc_space"]) {
    await viewer.page.getByLabel("Event").selectOption({ label: event });
    await viewer.equalsReport("--event", event);
  }
  await viewer.page.locator("#heap .label").click();
  await viewer.says("#totals", /inuse_space/);
});

type Site = Record<"name" | "alloc_space" | "alloc_objects" | "peak_space" | "inuse_space", number>;

function sitesOf(viewer: Viewer, ...selection: string[]): Site[] {
  return (viewer.json("heap", ...selection) as { sites: Site[] }).sites;
}

test("a real heap has the command's table, whose figures lead to the graph", async (viewer) => {
  await viewer.open("heap");
  await viewer.tab("Heap");
  const found = await viewer.rows("sites");
  assert.deepEqual(
    found
      .map((row) => [row.site, row.allocated, row.blocks, row["at-the-peak"], row["not-freed"]])
      .sort(),
    sitesOf(viewer)
      .map((row) => [row.name, row.alloc_space, row.alloc_objects, row.peak_space, row.inuse_space])
      .sort(),
  );
  const late = await viewer.drag(0.55, 0.9);
  const drip = viewer.page
    .locator("#sites [data-row]", { hasText: "drip" })
    .locator("[data-column=not-freed]");
  const [grown] = sitesOf(viewer, ...late).filter((row) => row.inuse_space);
  assert.equal(Number(await drip.getAttribute("data-value")), grown.inuse_space);
  await viewer.says("#heap-totals", /The peak is the whole recording's/);
  await viewer.press("c");
  await drip.getByRole("button").click();
  await viewer.says("#details .whole-name", /^drip$/);
  await viewer.equalsReport("--event", "inuse_space");
});

test("a profile without a heap has no track for it", async (viewer) => {
  await viewer.open();
  assert.equal(await viewer.page.locator("#heap").count(), 0);
});
