/** The heap's track, and what a range of it shows. */
import assert from "node:assert/strict";
import { test } from "./harness";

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

test("a profile without a heap has no track for it", async (viewer) => {
  await viewer.open();
  assert.equal(await viewer.page.locator("#heap").count(), 0);
});
