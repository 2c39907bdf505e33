/** The search: what it finds, and how it leads the reader there. */
import assert from "node:assert/strict";
import { chain, FLAME_ROW_HEIGHT, type Report, test } from "./harness";

const RUNNING = ["shop.cairn", "--event", "cpu-clock"];
/** One match is too narrow to draw, and one too deep to be in sight. */
const HIDDEN = `main;wide 60000
main;side;rare;needle 1
main;side 19999
main;${chain("deep", 80)};needle 20000
`;

test("a search fades the rest, and gives the matched share", async (viewer) => {
  await viewer.open(...RUNNING);
  const before = [await viewer.frameColour(3, 0.1), await viewer.frameColour(3, 0.45)];
  await viewer.search("/^(walk|handle_search)$/");
  const report = viewer.json("report", "--focus", "walk", "--focus", "handle_search") as Report;
  assert.equal(await viewer.figure("#matched"), report.weight);
  await viewer.says("#matched", /^25\.8% matched$/);
  assert.notDeepEqual(await viewer.frameColour(3, 0.1), before[0]);
  assert.deepEqual(await viewer.frameColour(3, 0.45), before[1]);

  await viewer.search("PARSE");
  await viewer.tab("Functions");
  const names = (await viewer.rows("functions")).map((row) => row.name);
  assert.deepEqual(names, ["parse_number", "parse"]);
  await viewer.search("absent");
  await viewer.says("#matched", /No match/);
  await viewer.says("#view", /No function matches/);
});

test("a search takes flags and stray spaces, and explains a bad expression", async (viewer) => {
  await viewer.open(...RUNNING);
  for (const query of ["/^WALK$/i", "  walk ", " /^walk/g "]) {
    await viewer.search(query);
    await viewer.says("#matched", /^20\.6% matched$/);
  }
  await viewer.search("/^WALK$/");
  await viewer.says("#matched", /No match/);
  await viewer.search("/(walk/");
  await viewer.says("#matched", /^Bad expression: unterminated/);
  await viewer.equalsReport();
});

test("frames that hold an undrawn match are marked", async (viewer) => {
  await viewer.openText(HIDDEN);
  await viewer.search("needle");
  const isMarked = async (depth: number, across: number): Promise<boolean> => {
    const canvas = "#flame canvas";
    const [red, , blue] = await viewer.pixel(canvas, across, (depth + 1) * FLAME_ROW_HEIGHT - 1);
    const isSaid = /Holds a match/.test(await viewer.point(depth, across));
    assert.equal(blue > red + 100, isSaid);
    return isSaid;
  };
  assert.deepEqual([await isMarked(2, 0.3), await isMarked(2, 0.7)], [false, true]);
  const whole = Math.floor((await viewer.box("#flame")).height / FLAME_ROW_HEIGHT);
  assert(await isMarked(whole - 1, 0.9));
  assert.doesNotMatch(await viewer.text("#rows-in-sight"), /past a match/);
  await viewer.scroll("flame", -10 * FLAME_ROW_HEIGHT);
  await viewer.says("#rows-in-sight", /past a match/);
  await viewer.tab("Call tree");
  assert.deepEqual(await viewer.texts(".holds-match .grow"), ["rare"]);
});

test("next and previous bring each match into sight", async (viewer) => {
  await viewer.openText(HIDDEN);
  await viewer.search("needle");
  await viewer.says("#match-position", /^2 frames$/);
  await viewer.press("Enter");
  await viewer.says("#match-position", /^1 of 2 frames$/);
  await viewer.says("#rows-in-sight", /to 83 of 83/);
  await viewer.click("Next match");
  await viewer.says("#match-position", /^2 of 2/);
  assert.match(await viewer.point(4, 0.5), /^needle[^]*Total\s+<0\.1%/);
  await viewer.click("Previous match");
  await viewer.says("#rows-in-sight", /to 83 of 83/);

  await viewer.tab("Call tree");
  for (const level of ["4", "82"]) {
    await viewer.press("g");
    assert.equal((await viewer.first("#tree .cursor.match")).attributes["aria-level"], level);
    assert(await viewer.showsCursor("tree"));
  }
  await viewer.press("1", "i", "g");
  await viewer.says("#match-position", /^1 of 1 function$/);
});
