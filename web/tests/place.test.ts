/** The reader keeps their place: in the graph, in the history, and with the keyboard. */
import assert from "node:assert/strict";
import { chain, FLAME_ROW_HEIGHT, test } from "./harness";

const DEEP = `main;wide 50\nmain;${chain("deep", 120)};read_[k] 50\n`;

test("a deep graph keeps its place through tabs, sizes and switches", async (viewer) => {
  await viewer.openText(DEEP);
  await viewer.scroll("flame", -40 * FLAME_ROW_HEIGHT);
  const place = await viewer.text("#rows-in-sight");
  assert.match(place, /^Rows 41 to/);
  const frame = /^deep40\b/;
  const across = (await viewer.point(2, 0.25)) ? 0.25 : 0.75;
  await viewer.tab("Functions");
  await viewer.tab("Flame graph");
  assert.match(await viewer.point(2, across), frame);
  await viewer.click("No kernel");
  assert.match(await viewer.point(2, across), frame);
  await viewer.resize(1000, 600);
  await viewer.says("#rows-in-sight", /^Rows 41 to 6[0-6] /);
  assert.match(await viewer.point(2, across), frame);
});

test("the zoom stays on its frame as frames and samples come and go", async (viewer) => {
  await viewer.open("shop.cairn", "--event", "cpu-clock");
  await viewer.point(3, 0.1);
  await viewer.doubleClickHere();
  await viewer.drag(0.1, 0.9);
  await viewer.click("No kernel");
  assert.match(await viewer.point(3, 0.99), /^handle_order/);
  await viewer.point(2, 0.5);
  await viewer.clickHere();
  await viewer.click("Hide function");
  assert.match(await viewer.point(2, 0.99), /^handle_order/);
  await viewer.click("Undo: Hide serve");
  assert.match(await viewer.point(3, 0.99), /^handle_order/);

  await viewer.openText("main;a;read_[k] 6\nmain;b;read_[k] 3\nmain;c 5\n");
  await viewer.click("Invert");
  assert.match(await viewer.point(2, 0.5), /^b/);
  await viewer.doubleClickHere();
  await viewer.click("No kernel");
  assert.match(await viewer.point(1, 0.01), /^b/);
});

test("a link to a deep frame opens at that frame", async (viewer) => {
  await viewer.openText(DEEP);
  await viewer.search("deep100");
  await viewer.press("Enter", "Escape");
  await viewer.page.waitForFunction(() => /^#function=\d+$/.test(location.hash));
  await viewer.followOwnLink();
  await viewer.says("#rows-in-sight", /to 106 of/);
});

test("the first screen shows where a long trunk forks", async (viewer) => {
  await viewer.openText(`${chain("trunk", 90)};left 6\n${chain("trunk", 90)};right 4\n`);
  await viewer.says("#rows-in-sight", /to 92 of 92/);
});

test("Back undoes a range that was set by keyboard, and leaves the theme", async (viewer) => {
  await viewer.open();
  await viewer.pickLane("worker");
  await viewer.press("Shift+ArrowLeft", "Shift+ArrowLeft", "d");
  await viewer.says("#chips", /Range/);
  await viewer.travel(-1);
  assert.doesNotMatch(await viewer.text("#chips"), /Range/);
  await viewer.says("#chips", /worker/);
  assert.equal((await viewer.first("html")).attributes["data-theme"], "dark");
});

test("keys work after a button has gone, in the menu, and with Caps Lock", async (viewer) => {
  await viewer.open("shop.cairn");
  const focused = (): Promise<unknown> => viewer.page.evaluate(() => document.activeElement?.id);
  const pressWithCapsLock = (key: { key: string; shiftKey?: true }): Promise<unknown> =>
    viewer.page.evaluate(
      (how) => document.activeElement?.dispatchEvent(new KeyboardEvent("keydown", how)),
      { ...key, bubbles: true },
    );
  await viewer.press("ArrowUp", "Enter");
  await viewer.click("Reset zoom");
  assert.equal(await focused(), "flame");
  await viewer.drag(0.1, 0.5);
  await viewer.clickOn(".chip");
  assert.equal(await focused(), "flame");

  await viewer.focus("header select");
  await viewer.press("3");
  assert.equal(await focused(), "functions");
  await viewer.select("memcpy");
  await pressWithCapsLock({ key: "H" });
  await viewer.says("#chips", /Hide\s+memcpy/);
  await viewer.select("write");
  await pressWithCapsLock({ key: "x", shiftKey: true });
  await viewer.says("#chips", /Exclude module\s+libc/);
});

test("Esc cancels a drag, and nothing else", async (viewer) => {
  await viewer.open();
  await viewer.select("parse");
  const range = await viewer.drag(0.1, 0.2);
  const { x, y } = await viewer.box("#axis");
  await viewer.page.mouse.move(x + 400, y + 5);
  await viewer.page.mouse.down();
  await viewer.page.mouse.move(x + 600, y + 5);
  await viewer.press("Escape");
  await viewer.page.mouse.up();
  assert.deepEqual(await viewer.rangeOptions(), range);
  assert((await viewer.box(".band")).x < x + 200);
  await viewer.says("#details .whole-name", /^parse$/);
});

test("a double click on a button that gives way acts once", async (viewer) => {
  await viewer.open();
  await viewer.select("visit");
  await viewer.doubleClick(await viewer.middleOf("#callers .function"));
  await viewer.says("#details .whole-name", /^walk$/);
  await viewer.visit("#hide=parse&hide=serve");
  await viewer.doubleClick(await viewer.middleOf(".chip"));
  await viewer.says("#chips", /serve/);
});
