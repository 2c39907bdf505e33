/** Waits, spans and labels, against `cairn waits`, `cairn spans` and the selection's options. */
import assert from "node:assert/strict";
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
  await viewer.clickOn("#waits .row:has([title=index_lock]) .amount");
  const [wait] = await viewer.rows("single-waits");
  const [waker, tid] = /^.+ \((\d+)\)$/.exec(await viewer.text("#chain .link")) ?? [""];
  await viewer.clickOn("#chain .link");
  assert((await viewer.text("#chips")).includes(waker));
  assert.notEqual(waker, wait.thread);
  const range = await viewer.rangeOptions();
  assert.equal(Math.round((Number(range[3]) - Number(range[1])) * 1e9), wait.length);
  await viewer.equalsReport("--thread", tid, ...range);
  await viewer.tab("Waits");
  await viewer.says("#waits", /journal/);
});

interface Link {
  tid: number;
  meanwhile: { function: string; weight: number }[];
}

test("real locks have the command's chain, with what each waker did meanwhile", async (viewer) => {
  await viewer.open("chain.cairn");
  const { longest } = viewer.json("waits", "--longest", "--focus", "look_up") as {
    longest: (Link & { chain: Link[] })[];
  };
  const links = [longest[0], ...longest[0].chain];
  await viewer.visit("#view=waits&focus=look_up");
  assert(links.length > 1);
  assert.equal(await viewer.count("#chain section"), links.length);
  for (const [index, { tid, meanwhile }] of links.entries()) {
    const section = `#chain section:nth-child(${index + 1})`;
    assert((await viewer.text(`${section} h2`)).includes(`(${tid}) waited`));
    const found = await viewer.all(`${section} [data-value]`);
    assert.equal(found.length, meanwhile.length);
    // A wait's pieces are cut to the window one by one, which can lose a nanosecond of each.
    for (const { function: name, weight } of meanwhile.slice(0, 2)) {
      assert(
        found.some((one) => one.text.includes(` in ${name}`) && Math.abs(one.value - weight) < 100),
        name,
      );
    }
  }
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
  const bars = await viewer.all("#histogram button");
  const counts = bars.map(({ value }) => value);
  assert.equal(
    counts.reduce((a, b) => a + b),
    100,
  );

  const [all, slow] = [bars[0], bars[bars.length - 1]].map(({ attributes }) => [
    "--span=handle",
    `--slower-than=${attributes["data-over"] ?? ""}ns`,
  ]);
  await viewer.clickOn("#histogram button:last-child");
  assert.equal((viewer.json("spans", ...slow) as Spans).spans[0].count, counts.at(-1));
  assert.equal((await viewer.rows("single-spans")).length, counts.at(-1));
  await viewer.equalsReport(...slow);

  await viewer.tab("Spans");
  await viewer.dragBetween(
    await viewer.middleOf("#histogram button:nth-last-child(2)"),
    await viewer.middleOf("#histogram button"),
  );
  const weigh = (...options: string[]): number =>
    (viewer.json("report", ...options) as Report).weight;
  await viewer.says("#chips", /Span\s+handle, over .*, up to/);
  assert.equal(await viewer.figure("#totals"), weigh(...all) - weigh(...slow));
});

test("real spans have a track, and one can be seen alone", async (viewer) => {
  await viewer.open("requests.cairn");
  const [longest] = (viewer.json("spans", "--longest") as Spans).longest;
  assert.equal(await viewer.figure("#span-0 .muted"), longest.duration_ns);
  await viewer.clickOn("#span-0 .label");
  await viewer.followOwnLink();
  await viewer.equalsReport("--span", "handle");
  await viewer.tab("Spans");
  await viewer.clickOn("#single-spans .link");
  const range = await viewer.rangeOptions();
  assert.equal(Math.round((Number(range[3]) - Number(range[1])) * 1e9), longest.duration_ns);
  await viewer.equalsReport("--span", "handle", ...range);
  await viewer.visit("#view=spans&focus=stall");
  await viewer.says("#view", /do not narrow this view/);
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
  await viewer.tab("Waits");
  await viewer.says("#view", /no single waits[^]*added up[^]*--from and --to/);
  await viewer.says("#timeline", /a range is an estimate/);
});
