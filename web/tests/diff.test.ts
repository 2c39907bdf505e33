import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test, type Viewer } from "./harness";

type Run = Record<string, number>;

/** Opens the page of generated runs, and gives what the command printed. */
async function compare(viewer: Viewer, old: Run[], now: Run[], fragment = ""): Promise<string> {
  const write = (side: string) => (run: Run, index: number) => {
    const lines = Object.entries(run).map(([stack, count]) => `main;${stack} ${count}\n`);
    writeFileSync(join(viewer.folder, `${side}${index}`), lines.join(""));
    return `${side}${index}`;
  };
  const operands = [...old.map(write("old")), "--vs", ...now.map(write("new"))];
  const printed = viewer.cairn("diff", ...operands, "-o", "page.html");
  await viewer.visit(fragment);
  return printed;
}

/** The text of a column of changes, in each row of a function. */
async function changesOf(viewer: Viewer, name: string, column: string): Promise<string[]> {
  const texts = await viewer.texts(`.row:has([title="${name}"]) [data-column=${column}]`);
  return texts.map((text) => text.replace(/\s+/g, " "));
}

async function hasVerdictOnAll(viewer: Viewer, printed: string): Promise<void> {
  const line = /^All {2}(.*)$/m.exec(printed)?.[1] ?? "";
  assert.equal(await viewer.text("#changes strong"), `All ${line.replaceAll("-", "−")}`);
}

test("a slowdown of everything shows in words, percentages and marks", async (viewer) => {
  const old = { parse: 4000, encode: 3000, hash: 3000, rare: 2 };
  const now = { parse: 6000, encode: 4500, hash: 4500, rare: 3 };
  await hasVerdictOnAll(viewer, await compare(viewer, [old], [now]));
  await viewer.says("#changes", /\+50\.0%\), beyond sampling noise[^]*a drift of \+50\.0%/);
  assert.match(await viewer.point(2, 0.1), /^parse[^]*\+2,000\s*\+50\.0%\s*△/);
  for (const depth of [1, 2]) {
    const [red, , blue] = await viewer.frameColour(depth, 0.1);
    assert(red > blue + 15);
  }
  await viewer.tab("Functions");
  assert.deepEqual(await changesOf(viewer, "parse", "self"), ["+2,000 +50.0% △"]);
  assert.deepEqual(await changesOf(viewer, "rare", "self"), ["+1 +50.0% ~"]);
});

test("a cost that fell by less than the drift is not painted as a rise", async (viewer) => {
  const old = { parse: 8000, encode: 8000, hash: 8000, copy: 8000 };
  await compare(
    viewer,
    [old],
    [{ parse: 4000, encode: 4000, hash: 4000, copy: 7000 }],
    "#view=functions",
  );
  assert.deepEqual(await changesOf(viewer, "copy", "self"), ["−1,000 −12.5% ▲"]);
  const verdict = "#functions [data-column=self] .beyond";
  const [figure, , mark] = await viewer.within(verdict, ({ children }) =>
    [...children].map((one) => getComputedStyle(one).color),
  );
  assert.notEqual(figure, mark);
  assert.match((await viewer.first(verdict)).attributes.title ?? "", /against the drift/);
});

test("a path claims its function's verdict only if it has a part in the change", async (viewer) => {
  const rest = { "b;other": 3000, "c;more": 3000, hash: 3000, sort: 3000 };
  const old = { ...rest, "a;copy": 2000, "b;copy": 10, "c;copy": 10 };
  const now = { ...rest, "a;copy": 4000, "b;copy": 11, "c;copy": 5 };
  await compare(viewer, [old], [now], "#view=tree");
  const paths = ["+2,000 +100.0% ▲", "−5 −50.0% ~", "+1 +10.0% ~"];
  for (const column of ["total", "self"]) {
    assert.deepEqual(await changesOf(viewer, "copy", column), paths);
  }
  await viewer.select("copy");
  assert.deepEqual(await viewer.texts("#callers .mark"), ["▲", "~", "~"]);
});

test("a figure that a filter has changed loses its verdict", async (viewer) => {
  const rest = { hash: 3000, sort: 3000, parse: 3000, "send;idle": 10 };
  const old = { ...rest, "send;copy_[i]": 2000, send: 1000, pack: 1000, "pack;fill": 2000 };
  const now = { ...old, "send;copy_[i]": 4000, pack: 2000, "pack;fill": 1001 };
  await compare(viewer, [old], [now], "#view=functions");
  assert.deepEqual(await changesOf(viewer, "send", "self"), ["0 0.0% ~"]);
  assert.deepEqual(await changesOf(viewer, "pack", "self"), ["+1,000 +100.0% ▲"]);
  assert.doesNotMatch(await viewer.text("#changes"), /not judged/);

  await viewer.visit("#view=functions&no-inline");
  assert.deepEqual(await changesOf(viewer, "send", "self"), ["+2,000 +66.7% ?"]);
  assert.deepEqual(await changesOf(viewer, "send", "total"), ["+2,000 +66.4% ▲"]);
  await viewer.says("#changes", /not judged/);
  await viewer.visit("#view=functions&hide=fill");
  assert.deepEqual(await changesOf(viewer, "pack", "self"), ["+1 +0.0% ?"]);
  assert.deepEqual(await changesOf(viewer, "copy", "self"), ["+2,000 +100.0% ▲"]);
});

test("a page of several runs has their means, and the verdicts on them", async (viewer) => {
  const run = (score: number, wild: number): Run => ({ score, wild, a: 3000, b: 3000, c: 3000 });
  const old = [run(1990, 1000), run(2010, 5000)];
  const now = [run(2990, 1000), run(3000, 9000), run(3010, 5000)];
  await hasVerdictOnAll(viewer, await compare(viewer, old, now, "#view=functions"));
  await viewer.says("#changes", /to \+[\d.]+%\), within noise\s*Means of 2 old and 3 new runs/);
  await viewer.says("h1", /^old0 and 1 more → new0 and 2 more$/);
  await viewer.says("#hottest", /score[^]*wild/);
  const score = (await viewer.rows("functions")).find((row) => row.name === "score");
  assert.deepEqual([score?.["old-self"], score?.["new-self"]], [2000, 3000]);
  assert.deepEqual(await changesOf(viewer, "score", "self"), ["+1,000 +50.0% ▲"]);
  assert.deepEqual(await changesOf(viewer, "wild", "self"), ["+2,000 +66.7% ~"]);
});
