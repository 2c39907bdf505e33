/** Waits, spans and labels, against `cairn waits`, `cairn spans` and the selection's options. */
import assert from "node:assert/strict";
import type { Locator } from "playwright-core";
import { type Report, test, type Viewer } from "./harness";

interface Waits {
  waits: { function: string; object?: string; count: number; weight: number; max_ns: number }[];
}

interface Spans {
  spans: Record<"name" | "count" | "weight" | "p50_ns" | "p99_ns" | "max_ns", number>[];
  longest: { duration_ns: number }[];
}

async function equalsWaits(viewer: Viewer, ...selection: string[]): Promise<void> {
  await viewer.tab("Waits");
  const { waits } = viewer.json("waits", ...selection) as Waits;
  const found = (await viewer.rows("waits")).map((row) =>
    [`${row.function}`.split(" < ")[0], row["waited-on"], row.total, row.count, row.longest].join(),
  );
  const expected = waits.map((row) =>
    [row.function, row.object, row.weight, row.count, row.max_ns].join(),
  );
  assert(expected.length > 0);
  assert.deepEqual(found.sort(), expected.sort());
}

async function equalsSpans(viewer: Viewer, ...selection: string[]): Promise<void> {
  await viewer.tab("Spans");
  const { spans } = viewer.json("spans", ...selection) as Spans;
  const found = await viewer.rows("spans");
  assert.deepEqual(
    found
      .map((row) => [row.span, row.count, row.total, row.median, row["99th"], row.longest])
      .sort(),
    spans
      .map((row) => [row.name, row.count, row.weight, row.p50_ns, row.p99_ns, row.max_ns])
      .sort(),
  );
}

test("real locks have the command's waits, and a click leads to the waker", async (viewer) => {
  await viewer.open("chain.cairn");
  await equalsWaits(viewer, ...(await viewer.drag(0.2, 0.8)));
  await viewer.press("c");
  await equalsWaits(viewer);
  const row = viewer.page.locator("#waits [data-row]", { hasText: "index_lock" }).first();
  await row.locator(".amount").first().click();
  const [wait] = await viewer.rows("single-waits");
  const [, waker, tid] = /^\S+ in (.+ \((\d+)\))$/.exec(`${wait["woken-by"]}`) ?? [];
  await viewer.page.locator("#single-waits .link").first().click();
  assert((await viewer.text("#chips")).includes(waker));
  assert.notEqual(waker, wait.thread);
  const range = await viewer.rangeOptions();
  assert.equal(Math.round((Number(range[3]) - Number(range[1])) * 1e9), wait.length);
  await viewer.equalsReport("--thread", tid, ...range);
  await viewer.tab("Waits");
  await viewer.says("#waits", /journal/);
});

test("real peers are in a page for others only on request", async (viewer) => {
  await viewer.openWithObjects("peers.cairn");
  await equalsWaits(viewer);
  await viewer.says("#waits", /127\.0\.0\.1/);
  await viewer.open("peers.cairn");
  await viewer.tab("Waits");
  assert.doesNotMatch(JSON.stringify(await viewer.rows("waits")), /127\.0\.0\.1/);
});

test("real spans have the command's figures, and a histogram to select from", async (viewer) => {
  await viewer.open("requests.cairn");
  await equalsSpans(viewer, ...(await viewer.drag(0.1, 0.7)));
  await viewer.press("c");
  await equalsSpans(viewer);
  const bars = viewer.page.locator("#histogram button");
  const counts = await bars.evaluateAll((all) => all.map((bar) => Number(bar.dataset.value)));
  assert.equal(
    counts.reduce((a, b) => a + b),
    100,
  );

  const slowerThan = async (bar: Locator): Promise<string[]> => {
    const ns = Number(await bar.getAttribute("data-over"));
    return ["--span", "handle", "--slower-than", `${ns}ns`];
  };
  const [all, slow] = [await slowerThan(bars.first()), await slowerThan(bars.last())];
  await bars.last().click();
  assert.equal((viewer.json("spans", ...slow) as Spans).spans[0].count, counts.at(-1));
  assert.equal((await viewer.rows("single-spans")).length, counts.at(-1));
  await viewer.equalsReport(...slow);

  await viewer.tab("Spans");
  await bars.nth(-2).hover();
  await viewer.page.mouse.down();
  await bars.first().hover();
  await viewer.page.mouse.up();
  const weigh = (...options: string[]): number =>
    (viewer.json("report", ...options) as Report).weight;
  await viewer.says("#chips", /Span\s+handle, over .*, up to/);
  assert.equal(await viewer.figure("#totals"), weigh(...all) - weigh(...slow));
});

test("real spans have a track, and one can be seen alone", async (viewer) => {
  await viewer.open("requests.cairn");
  const [longest] = (viewer.json("spans", "--longest") as Spans).longest;
  assert.equal(await viewer.figure("#span-0 .muted"), longest.duration_ns);
  await viewer.page.locator("#span-0 .label").click();
  await viewer.followOwnLink();
  await viewer.equalsReport("--span", "handle");
  await viewer.tab("Spans");
  await viewer.page.locator("#single-spans .link").first().click();
  const range = await viewer.rangeOptions();
  assert.equal(Math.round((Number(range[3]) - Number(range[1])) * 1e9), longest.duration_ns);
  await viewer.equalsReport("--span", "handle", ...range);
});

test("real marks give labels with the report's costs, to narrow by", async (viewer) => {
  await viewer.open("marked.cairn");
  await viewer.tab("Labels");
  const { functions } = viewer.json("report", "--by", "label:tenant") as Report;
  const tenants = (await viewer.rows("labels")).filter((row) => row.key === "tenant");
  assert.deepEqual(
    tenants.map((row) => [row.value, row.total]).sort(),
    functions
      .filter(({ name }) => name !== "[none]")
      .map(({ name, self }) => [name, self])
      .sort(),
  );
  await viewer.click("south");
  await viewer.followOwnLink();
  await viewer.equalsReport("--where", "tenant=south");
  await equalsSpans(viewer, "--where", "tenant=south");
  await viewer.tab("Samples");
  await viewer.says("#sample-labels", /tenant=south/);
});

test("waits whose waker is not known are listed, unless rows are sums", async (viewer) => {
  await viewer.open();
  await equalsWaits(viewer);
  assert.deepEqual((await viewer.tabs()).slice(5), ["Roots", "Waits", "Quality"]);
  await viewer.open("coarse.cairn");
  assert.deepEqual((await viewer.tabs()).slice(5), ["Roots", "Quality"]);
});
