/** Roots, against `cairn roots`. */
import assert from "node:assert/strict";
import { test, type Viewer } from "./harness";

interface HotSpot {
  name: string;
  blocked?: true;
}

interface Pump {
  roots: { name: string; samples: number; hottest: HotSpot[]; dispatch?: Pump }[];
}

function spellRoots({ roots }: Pump): string[] {
  return roots.flatMap(({ name, samples, dispatch }) => [
    `${name} ${samples}`,
    ...(dispatch ? spellRoots(dispatch) : []),
  ]);
}

async function equalsRoots(viewer: Viewer): Promise<void> {
  await viewer.tab("Roots");
  const { pumps } = viewer.json("roots", "--depth", "2") as { pumps: Pump[] };
  const [names, counts] = [await viewer.texts(".root strong"), await viewer.figures(".root")];
  const found = names.map((name, index) => `${name} ${counts[index]}`);
  const expected = pumps.flatMap(spellRoots);
  assert(found.length > 1);
  assert.deepEqual(found.sort(), expected.sort());
}

test("the roots are the command's, and a click shows only one", async (viewer) => {
  await viewer.open();
  await equalsRoots(viewer);
  await viewer.drag(0, 0.4);
  assert.doesNotMatch(await viewer.text("#roots"), /handle_upload/);
  await viewer.clickOn("#axis");
  await viewer.clickOn(".root strong", "handle_search");
  assert.match(await viewer.point(3, 0.99), /^handle_search/);
  await viewer.equalsReport("--focus", "handle_search");
  await viewer.open("shop.cairn", "--thread", "script");
  assert(!(await viewer.tabs()).includes("Roots"));
});

test("a dispatcher that is also called elsewhere has the command's roots", async (viewer) => {
  await viewer.open("nested.folded");
  await equalsRoots(viewer);
});

test("a real recording has the command's roots", async (viewer) => {
  await viewer.open("recorded.cairn");
  await equalsRoots(viewer);
});

test("a click on a handler opens just what its row counts", async (viewer) => {
  await viewer.open("nested.folded");
  await viewer.tab("Roots");
  const rows = await viewer.all(".root");
  assert(rows.some(({ text }) => text.startsWith("scan")));
  for (const { box, value } of rows) {
    await viewer.page.mouse.click(box.x + 20, box.y + 10);
    assert.equal(await viewer.figure("#totals"), value);
    await viewer.travel(-1);
  }
});

test("roots follow Hide, No kernel and No inlined", async (viewer) => {
  await viewer.open();
  await viewer.visit("#view=roots");
  await viewer.says("#roots", /parse_number 53\.3%[^]*vfs_write 100\.0%/);
  await viewer.visit("#view=roots&no-inline=1&no-kernel=1&hide=memcpy&hide=handle_search");
  await viewer.says("#roots", /\bparse 100\.0%[^]*\swrite 100\.0%/);
  assert.doesNotMatch(await viewer.text("#roots"), /handle_search/);
});

test("a handler's waits are named by the call that it waited in", async (viewer) => {
  await viewer.openText(`main;serve 20
main;serve;query;lock;std::mutex::lock;std::sys::futex;schedule_[k];[blocked] 300
main;serve;query;lock 100
main;serve;store;flush;sync_[k];[blocked] 250
main;serve;store;flush 150
`);
  await viewer.tab("Roots");
  const { pumps } = viewer.json("roots") as { pumps: Pump[] };
  const expected = pumps[0].roots.flatMap(({ hottest }) =>
    hottest.map(({ name, blocked }) => (blocked ? `blocked in ${name}` : name)),
  );
  const found = (await viewer.texts(".hottest")).join(" · ");
  assert(expected.includes("blocked in std::mutex::lock") && expected.includes("blocked in flush"));
  assert.deepEqual(
    found
      .replaceAll(/ [\d.]+%/g, "")
      .split(" · ")
      .sort(),
    expected.sort(),
  );
});
