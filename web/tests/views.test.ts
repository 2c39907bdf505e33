/** The tables and panels, each against the command that gives the same figures. */
import assert from "node:assert/strict";
import { type Report, type Row, shown, test, type Viewer } from "./harness";

interface Tree {
  nodes: { name: string; depth: number; total: number }[];
}

async function equalsTree(viewer: Viewer, ...options: string[]): Promise<void> {
  await viewer.within("#tree", (tree) => {
    const press = (key: string): boolean =>
      tree.dispatchEvent(new KeyboardEvent("keydown", { key }));
    // Closes the outermost rows, and then opens their whole branches from the last one up.
    press("Home");
    let row = 1;
    for (; row < Number(tree.ariaRowCount); row++) ["ArrowLeft", "ArrowDown"].forEach(press);
    while (--row) ["*", "ArrowUp"].forEach(press);
  });
  const { nodes } = viewer.json("tree", "--group", "none", ...options) as Tree;
  const expected = nodes.slice(1).map((node) => `${node.depth} ${shown(node.name)} ${node.total}`);
  const rows = (await viewer.rows("tree")).map((row) => `${row.level} ${row.name} ${row.total}`);
  assert.deepEqual(rows.sort(), expected.sort());
}

test("the call tree is the command's, inverted and folded too", async (viewer) => {
  await viewer.open();
  await viewer.tab("Call tree");
  await equalsTree(viewer);
  await viewer.click("Fold recursion");
  await equalsTree(viewer, "--fold-recursion");
  await viewer.click("Fold recursion");
  await viewer.click("Invert");
  await equalsTree(viewer, "--invert");
});

test("the call tree closes, opens and sorts", async (viewer) => {
  await viewer.open("shop.cairn", "--thread", "worker");
  await viewer.tab("Call tree");
  const level = async (depth: number): Promise<unknown[]> =>
    (await viewer.rows("tree")).filter((row) => row.level === depth).map((row) => row.name);
  const handlers = ["handle_order", "epoll_wait", "handle_search", "handle_upload"];
  assert.deepEqual(await level(3), handlers);
  await viewer.click("Function");
  assert.deepEqual(await level(3), [...handlers].sort());
  await viewer.clickOn("#tree-1 .twisty");
  assert.deepEqual(await level(3), []);
  await viewer.doubleClick(await viewer.middleOf("#tree .name", "serve"));
  assert.equal((await level(3)).length, 4);
});

test("the table of functions sorts by each column, both ways", async (viewer) => {
  await viewer.open();
  await viewer.tab("Functions");
  const column = async (id: string): Promise<Row[string][]> =>
    (await viewer.rows("functions")).map((row) => row[id]);
  const selves = await column("self");
  assert.deepEqual(
    selves,
    [...selves].sort((a, b) => Number(b) - Number(a)),
  );
  await viewer.click("Total");
  await viewer.click("Total");
  const totals = await column("total");
  assert.deepEqual(
    totals,
    [...totals].sort((a, b) => Number(a) - Number(b)),
  );
  await viewer.click("Module");
  const modules = await column("module");
  assert.deepEqual(modules, [...modules].sort());
});

test("callers and callees count a recursive sample once", async (viewer) => {
  await viewer.open();
  await viewer.select("walk");
  type Side = "callers" | "callees";
  const expected = viewer.json("callers", "walk") as Record<Side, Row[]>;
  for (const side of ["callers", "callees"] as const) {
    const found = await viewer.all(`#${side} .function`);
    const entries = found.map(({ text, value }) => `${text.split("\n")[0]} ${value}`);
    assert.deepEqual(
      entries.sort(),
      expected[side].map((row) => `${row.name} ${row.weight}`).sort(),
    );
  }
  await viewer.clickOn("#callers .function", "visit");
  await viewer.says("#details .whole-name", /^visit$/);
});

test("the samples behind a function are listed with their stacks", async (viewer) => {
  await viewer.open();
  await viewer.select("handle_upload");
  await viewer.click("100 samples");
  const rows = await viewer.rows("samples");
  assert.equal(rows.length, 100);
  assert.deepEqual([rows[0].time, rows[0].thread], ["1.023000 s", "worker (101)"]);
  await viewer.clickOn("#samples-1");
  const stack = (await viewer.rows("stack")).map((row) => `${row.name} ${row.line}`.trim());
  const own = ["handle_upload shop.c:92", "serve shop.c:23", "main shop.c:12"];
  assert.deepEqual(stack, ["vfs_write", "write", ...own]);
});

test("source lines have the report's costs, and their text", async (viewer) => {
  await viewer.openWithSourceText("shop.cairn");
  await viewer.tab("Source");
  await viewer.says("#view", /No function is selected/);
  const { functions } = viewer.json("report", "--by", "line") as Report;
  for (const [name, start] of Object.entries({ parse: 40, walk: 70 })) {
    await viewer.select(name);
    await viewer.click("Source lines");
    const rows = (await viewer.rows("source")).filter((row) => row.total);
    const expected = functions
      .filter(({ line = 0 }) => line >= start && line < start + 10)
      .map(({ line = 0, self, total }) => `${line} <b>line ${line}</b> ${self} ${total}`);
    const found = rows.map((row) => `${row.line} ${row.text} ${row.self} ${row.total}`);
    assert(found.length > 1);
    assert.deepEqual(found, expected.sort());
    await viewer.says("#view", new RegExp(`run cairn annotate --asm '${name}'`));
  }
  await viewer.select("memcpy");
  await viewer.click("Source lines");
  await viewer.says("#view", /no lines for memcpy/);
});

interface Annotation {
  instructions: { address: string; text: string; total: number }[];
}

/** Of the server's hottest function, which it selects. */
async function equalsAnnotation(viewer: Viewer, ...selection: string[]): Promise<Row[]> {
  await viewer.tab("Functions");
  const hottest = (await viewer.rows("functions")).find((row) => row.module === "server");
  const name = `${hottest?.name ?? ""}`;
  await viewer.select(name);
  await viewer.tab("Source");
  const found = await viewer.rows("instructions");
  const { instructions } = viewer.json("annotate", "--asm", name, ...selection) as Annotation;
  assert.deepEqual(
    found.filter((row) => row.total).map((row) => [row.address, row.instruction, row.total]),
    instructions.filter((row) => row.total).map((row) => [row.address, row.text, row.total]),
  );
  return found;
}

test("a real recording has annotate's instructions, if it has source", async (viewer) => {
  await viewer.openWithSourceText("recorded.cairn");
  await equalsAnnotation(viewer, ...(await viewer.drag(0.1, 0.7)));
  await viewer.press("c");
  const found = await equalsAnnotation(viewer);
  const name = await viewer.text("#details .whole-name");

  const index = found.findIndex((row) => row.total && row.line);
  await viewer.focus("#instructions");
  await viewer.press("Home");
  await viewer.press(...Array.from({ length: index }, () => "ArrowDown"));
  assert.equal(await viewer.text("#source .cursor .line"), found[index].line);
  const lit = await viewer.texts("#instructions [aria-selected=true] .line");
  assert.deepEqual([...new Set(lit)], [found[index].line]);

  await viewer.open("recorded.cairn");
  await viewer.select(name);
  await viewer.tab("Source");
  assert.equal(await viewer.count("#instructions"), 0);
});

test("a page without source text keeps the cost of each line", async (viewer) => {
  await viewer.open();
  await viewer.select("parse");
  await viewer.click("Source lines");
  await viewer.says("#view", /without source text.*--include source/);
  const rows = (await viewer.rows("source")).slice(1).map((row) => [row.line, row.text, row.total]);
  assert.deepEqual(rows, [
    ["42", "", 320e6],
    ["44", "", 120e6],
    ["45", "", 160e6],
  ]);
});

test("samples without a stack are listed", async (viewer) => {
  await viewer.open();
  await viewer.click("No kernel");
  await viewer.select("[no stack]");
  await viewer.click("80 samples");
  assert.equal((await viewer.rows("samples")).length, 80);
});

test("a function without lines is told why, by its kind of code", async (viewer) => {
  await viewer.open();
  const reasons = { "[blocked]": /a marker/, vfs_write: /of the kernel/, render: /its runtime/ };
  for (const [name, reason] of Object.entries({ ...reasons, memcpy: /library's debug files/ })) {
    await viewer.select(name);
    await viewer.tab("Source");
    await viewer.says("#view", reason);
    assert.doesNotMatch(await viewer.text("#view"), /-g/);
  }
  await viewer.openText("main 5\n[profiler overhead] 1\n");
  await viewer.select("[profiler overhead]");
  await viewer.says("#details .where", /Cairn's probes/);
  await viewer.openText("cc1 7/7 1.000000: 1000000 cpu-clock:\n\t7ffc1a40 [unknown] ([vdso])\n\n");
  await viewer.tab("Quality");
  await viewer.says("[data-module]", /The kernel supplies this code/);
});

test("shares in Source and Quality say what they are of", async (viewer) => {
  await viewer.open("shop.cairn", "--event", "cpu-clock");
  await viewer.select("parse");
  await viewer.tab("Source");
  await viewer.says("#view", /Shares are of the 600 ms in parse[^]*320 ms\s+53\.3%/);
  await viewer.tab("Quality");
  await viewer.says("#quality", /of the 1,510 selected samples[^]*of the selection's 1\.55 s/);
  await viewer.says("[data-quality=lost]", /of all that were taken\s+1\.6%/);
  await viewer.pickLane("worker");
  await viewer.says("[data-quality=lost]", /\s1\.6%/);
});

interface Info {
  load: number;
  threads: { name: string; stack_used?: number; stack_size?: number }[];
}

test("real firmware has the load and the stack use of cairn info", async (viewer) => {
  await viewer.open("firmware.cairn");
  await viewer.tab("Tasks");
  const { load, threads } = viewer.json("info") as Info;
  const shown = parseFloat(/Load: [<>]?([\d.]+)%/.exec(await viewer.text("#load"))?.[1] ?? "");
  assert(Math.abs(shown - 100 * load) < 0.11, `${shown}% and ${load}`);
  const found = (await viewer.rows("tasks")).map((row) => [row.task, row["stack-used"]]);
  const expected = threads.map(({ name, stack_used = 0, stack_size = 1 }) => [
    name,
    stack_used / stack_size,
  ]);
  assert(expected.some(([, fullness]) => fullness));
  assert.deepEqual(found.sort(), expected.sort());
  await viewer.clickOn("#tasks-0 .name");
  await viewer.press("Enter");
  await viewer.says("#chips", /Thread/);
  await viewer.tab("Tasks");
  assert.equal((await viewer.rows("tasks")).length, 1);
  assert.doesNotMatch(await viewer.text("#load"), /Load/);
});

test("quality has the figures of cairn info, and what to do", async (viewer) => {
  await viewer.open("shop.cairn", "--event", "cpu-clock");
  await viewer.says("[role=tab].warning", /Quality/);
  await viewer.tab("Quality");
  const { stacks, lost } = viewer.json("info") as { stacks: Row; lost: number };
  for (const kind of ["complete", "truncated", "broken", "guessed", "kernel_only"]) {
    assert.equal(await viewer.figure(`[data-quality=${kind}]`), stacks[kind]);
  }
  assert.equal(await viewer.figure("[data-quality=lost]"), lost);
  await viewer.says("[data-quality=truncated]", /5\.3%[^]*Record as root/);
  await viewer.says("[data-module]", /libblob\.so[^]*it is stripped; install its symbols/);
});

interface Diff {
  functions: { name: string; old: Row; new: Row; significant: boolean }[];
}

test("a differential page has the figures and verdicts of cairn diff", async (viewer) => {
  const sides = ["--event", "cpu-clock", "shop.cairn", "slow.cairn"];
  viewer.cairn("diff", ...sides, "-o", "page.html");
  await viewer.visit("");
  await viewer.says("h1", /shop\.cairn → slow\.cairn/);
  assert.match(await viewer.point(5, 0.1), /^parse_number[^]*320 ms\s+800 ms\s+\+480 ms/);
  const [red, , blue] = await viewer.frameColour(5, 0.1);
  assert(red > blue + 50);
  assert.match(await viewer.point(2, 0.745), /^old_cache/);
  const gone = await viewer.frameColour(2, 0.745);
  assert(gone[2] > gone[0] + 50);

  await viewer.tab("Functions");
  const { functions } = JSON.parse(viewer.cairn("diff", ...sides, "--json")) as Diff;
  const found = (await viewer.rows("functions")).map((row) =>
    [row.name, row["old-self"], row["new-self"], row["old-total"], row["new-total"]].join(),
  );
  const expected = functions.map((row) =>
    [shown(row.name), row.old.self, row.new.self, row.old.total, row.new.total].join(),
  );
  assert.deepEqual(found.sort(), expected.sort());
  const marked = await viewer.texts(".row:has([data-column=self] .beyond) .grow");
  const significant = functions.filter((row) => row.significant).map((row) => row.name);
  assert.deepEqual(significant.sort(), ["old_cache", "parse_number"]);
  assert.deepEqual(marked.sort(), significant);
});

test("a differential page has no source to open a frame in", async (viewer) => {
  viewer.cairn("diff", "--event", "cpu-clock", "shop.cairn", "slow.cairn", "-o", "page.html");
  await viewer.visit("#view=samples");
  await viewer.focus("#stack");
  await viewer.press("Home");
  await viewer.press("Enter");
  assert.equal(await viewer.count("[role=tab][aria-selected=true]"), 1);
  assert.equal(await viewer.count("#functions [aria-selected=true]"), 1);
});
