/** The page as a whole: its policy, its themes, its widths, and profiles that are unusual. */
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { test } from "./harness";

const HOSTILE = "</script><img src=x onerror=alert(1)>\"'&\\u{1b}[31m";

test("names that look like markup stay text in every view", async (viewer) => {
  await viewer.open("--title", "</title><img src=y>", "shop.cairn");
  assert.equal(await viewer.text("h1"), "</title><img src=y>");
  await viewer.select(HOSTILE);
  await viewer.click("Focus function");
  assert.equal(await viewer.text("#details .whole-name"), HOSTILE);
  for (const tab of await viewer.tabs()) {
    await viewer.tab(tab);
    assert.equal(await viewer.page.evaluate(() => document.images.length), 0);
  }
  assert((await viewer.text("#quality")).includes(HOSTILE));
  await viewer.tab("Flame graph");
  assert((await viewer.point(2, 0.5)).startsWith(HOSTILE));
});

test("the policy forbids the network and other scripts", async (viewer) => {
  let requests = 0;
  const server = createServer((_, response) => response.end(`${++requests}`));
  await new Promise<void>((ready) => server.listen(0, "127.0.0.1", ready));
  try {
    await viewer.open();
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
    await viewer.page.evaluate(async (to) => {
      const script = document.createElement("script");
      script.textContent = "document.title = 'ran'";
      document.body.append(script);
      const image = new Image();
      image.src = to;
      await Promise.allSettled([fetch(to, { mode: "no-cors" }), image.decode()]);
    }, url);
  } finally {
    server.close();
  }
  assert.equal(requests, 0);
  assert.notEqual(await viewer.page.title(), "ran");
  await viewer.page.goto("about:blank");
  assert.match(viewer.faults.splice(0).join(), /Content.Security.Policy/);
});

test("the theme follows the system until it is switched", async (viewer) => {
  const isDark = (): Promise<boolean> =>
    viewer.page.evaluate(
      () => parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) < 99,
    );
  await viewer.page.emulateMedia({ colorScheme: "dark" });
  await viewer.open();
  const dark = await viewer.frameColour(0, 0.5);
  assert(await isDark());
  await viewer.click("Switch theme");
  assert(!(await isDark()));
  assert.notDeepEqual(await viewer.frameColour(0, 0.5), dark);
  await viewer.page.emulateMedia({ colorScheme: "light" });
});

test("every view fits a narrow window", async (viewer) => {
  await viewer.open();
  await viewer.select("parse");
  await viewer.resize(420);
  for (const tab of await viewer.tabs()) {
    await viewer.tab(tab);
    for (const part of ["#view", "#details", "#axis", "header input", "header .help"]) {
      if (tab === "Waits" && part === "#details") continue; // its own panes need the room
      const box = await viewer.box(part);
      assert(box.x + box.width <= 420 && box.y + box.height <= 801, `${part} in ${tab}`);
    }
    assert((await viewer.box("#view")).height > 200);
  }
  await viewer.equalsReport();
});

test("nothing in the header or among the tabs collides, at any width", async (viewer) => {
  await viewer.open("--title", "a server with a rather long command line", "shop.cairn");
  await viewer.search("handle");
  for (const width of [420, 600, 700, 701, 760, 900, 1100]) {
    await viewer.resize(width);
    const parts = await viewer.all(
      ":is(header, nav) :is(h1, #totals, select, input, output, button)",
    );
    const boxes = parts.map(({ box }) => box);
    for (const [index, a] of boxes.entries()) {
      const hits = (b: typeof a): boolean =>
        a.x < b.x + b.width - 1 &&
        b.x < a.x + a.width - 1 &&
        a.y < b.y + b.height - 1 &&
        b.y < a.y + a.height - 1;
      assert(
        a.x >= 0 && a.x + a.width <= width && !boxes.slice(0, index).some(hits),
        `at ${width}`,
      );
    }
    assert((await viewer.box("h1")).width > 120, `the title at ${width}`);
  }
});

test("a profile without times says so", async (viewer) => {
  await viewer.open("fractions.folded");
  await viewer.says("#timeline", /no times/);
  assert.equal(await viewer.count(".warning"), 0);
  await viewer.says("h1", /fractions\.folded/);
  assert.deepEqual(await viewer.tabs(), [
    "Flame graph",
    "Call tree",
    "Functions",
    "Samples",
    "Quality",
  ]);
  await viewer.tab("Quality");
  await viewer.says("[data-quality=unknown]", /100\.0%/);
});

test("a page whose threads are all idle offers the way back", async (viewer) => {
  await viewer.open("shop.cairn", "--thread", "flusher");
  await viewer.click("No idle threads");
  await viewer.says("#view", /No sample matches the selection[^]*idle threads/);
  await viewer.click("Clear the selection");
  await viewer.equalsReport();
});

test("the deepest stack and the widest node work in every view", async (viewer) => {
  const deep = Array.from({ length: 16_000 }, (_, depth) => `deep${depth % 7}`).join(";");
  const wide = Array.from({ length: 130_000 }, (_, i) => `main;wide${i} 1\n`).join("");
  writeFileSync(join(viewer.folder, "extreme.folded"), `${deep} 200000\n${wide}`);
  await viewer.open("extreme.folded");
  assert.match(await viewer.point(2, 0.2), /^deep1/);
  await viewer.clickHere();
  for (const tab of await viewer.tabs()) await viewer.tab(tab);
  await viewer.press("1", "i");
  assert.match(await viewer.point(1, 0.2), /^deep4/);
  await viewer.press("r", "2");
  assert.equal(await viewer.figure("#totals"), 330_000);
});

test("a damaged page says so", async (viewer) => {
  await viewer.open();
  const path = join(viewer.folder, "page.html");
  writeFileSync(path, readFileSync(path, "utf8").replace(/(id="columns">.{40}).{8}/, "$1"));
  await viewer.visit("");
  await viewer.says("body", /cannot be shown[^]*Write it again/);
  for (const fault of viewer.faults.splice(0)) assert.match(fault, /ReadableStream/); // by Firefox
});
