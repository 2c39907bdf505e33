/** What all tables do: keep their place, show names, and give up their text. */
import assert from "node:assert/strict";
import { chain, lines, test, type Viewer } from "./harness";

const MANY = lines(300, (i) => `main;step${i} ${1000 - i}`);

function scrolled(viewer: Viewer, id: string): Promise<number> {
  return viewer.within(`#${id}`, (table) => table.scrollTop);
}

test("a table keeps its scroll until it is sorted, and sorts alone", async (viewer) => {
  await viewer.openText(MANY);
  for (const [tab, id] of Object.entries({
    "Call tree": "tree",
    Samples: "samples",
    Functions: "functions",
  })) {
    await viewer.tab(tab);
    await viewer.scroll(id, 2400);
    await viewer.tab("Quality");
    await viewer.tab(tab);
    assert.equal(await scrolled(viewer, id), 2400);
    await viewer.first(`#${id}-105`);
  }
  await viewer.click("Function");
  assert.equal(await scrolled(viewer, "functions"), 0);
  await viewer.tab("Call tree");
  await viewer.says("#tree [aria-sort]", /Total/);
  assert.equal((await viewer.rows("tree"))[3].name, "step2");
});

test("the tables reveal the selected function", async (viewer) => {
  await viewer.openText(`${MANY}main;step299;inner;leaf 1\n`);
  await viewer.search("leaf");
  await viewer.press("Enter", "Escape");
  for (const [tab, id] of Object.entries({ "Call tree": "tree", Functions: "functions" })) {
    await viewer.tab(tab);
    await viewer.says(`#${id} .cursor .grow`, /^leaf$/);
    assert(await viewer.showsCursor(id));
  }
});

test("names stay whole and in sight in a deep or differential tree", async (viewer) => {
  const areWhole = (): Promise<boolean> =>
    viewer.within("#tree", (tree) => {
      const names = [...tree.querySelectorAll(".grow .name > span")];
      return names.length > 5 && names.every((one) => one.scrollWidth <= one.clientWidth);
    });
  await viewer.openText(`main;${chain("a_rather_long_name_", 150)} 9\nmain;other 1\n`);
  await viewer.tab("Call tree");
  await viewer.focus("#tree");
  await viewer.press("End");
  assert(await areWhole());
  const [table, name] = [await viewer.box("#tree"), await viewer.box("#tree-150 .name")];
  assert(name.x + name.width <= table.x + table.width);
  viewer.cairn("diff", "--event", "cpu-clock", "shop.cairn", "slow.cairn", "-o", "page.html");
  await viewer.visit("#view=tree&ignore=render");
  assert(await areWhole());
});

test("text in a table is selected, outlasts a scroll, and is copied by rows", async (viewer) => {
  await viewer.openText(MANY.replaceAll("step", "scope::step"));
  await viewer.tab("Functions");
  const [from, to] = [
    await viewer.box("#functions-4 .name"),
    await viewer.box("#functions-5 .name"),
  ];
  await viewer.page.mouse.move(from.x + 1, from.y + 8);
  await viewer.page.mouse.down();
  await viewer.page.mouse.move(to.x + to.width - 1, to.y + 8, { steps: 3 });
  await viewer.page.mouse.up();
  await viewer.scroll("functions", 80);
  await viewer.press("Control+c");
  await viewer.page.evaluate(() => {
    document.addEventListener("paste", (event) => {
      document.body.dataset.pasted = event.clipboardData?.getData("text/plain");
    });
  });
  await viewer.press("/", "Control+v");
  const { attributes } = await viewer.first("body[data-pasted]");
  assert.equal(attributes["data-pasted"], "scope::step4\n995\t0.4%\t995\t0.4%\tscope::step5");
});
