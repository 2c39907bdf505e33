/** Each way of narrowing the page gives the figures that the command line gives. */
import assert from "node:assert/strict";
import { lane, type Report, test } from "./harness";

test("running and waiting are shown together, or apart", async (viewer) => {
  await viewer.open();
  await viewer.equalsReport();
  for (const event of ["cpu-clock", "off-cpu", "page-faults"]) {
    await viewer.chooseEvent(event);
    await viewer.equalsReport("--event", event);
  }
});

test("a dragged range recomputes, and cuts waits at its ends", async (viewer) => {
  await viewer.open();
  const range = await viewer.drag(0.612, 0.207);
  assert(Math.abs(Number(range[1]) - 0.414) < 0.005 && Math.abs(Number(range[3]) - 1.224) < 0.005);
  await viewer.equalsReport(...range);
  await viewer.click("Zoom to range");
  const inner = await viewer.drag(0.5, 1);
  assert(Math.abs(Number(inner[1]) - 0.819) < 0.005);
  await viewer.equalsReport(...inner);
  await viewer.clickOn("#axis");
  await viewer.equalsReport();
});

test("threads and processes are picked on the timeline", async (viewer) => {
  await viewer.open();
  await viewer.pickLane("worker");
  await viewer.equalsReport("--thread", "worker");
  await viewer.page.keyboard.down("Control");
  await viewer.pickLane("flusher");
  await viewer.page.keyboard.up("Control");
  await viewer.equalsReport("--thread", "worker", "--thread", "flusher");
  await viewer.pickLane("shop");
  await viewer.equalsReport("--process", "shop");
  await viewer.pickLane("shop");
  await viewer.equalsReport();
});

test("a process that is picked without its idle threads gets them back", async (viewer) => {
  await viewer.open();
  await viewer.click("No idle threads");
  await viewer.pickLane("shop");
  await viewer.equalsReport("--process", "shop", "--no-idle");
  await viewer.click("No idle threads");
  await viewer.equalsReport("--process", "shop");
});

test("a lane has its share of the range, whichever lanes are picked", async (viewer) => {
  await viewer.open();
  const range = await viewer.drag(0.2, 0.7);
  await viewer.pickLane("flusher");
  const weigh = (...options: string[]): number =>
    (viewer.json("report", ...range, ...options) as Report).weight;
  const share = await viewer.first(`${lane("worker")} .share`);
  const own = weigh("--thread", "worker");
  assert.equal(share.value, own);
  assert.equal(share.text, `${((100 * own) / weigh()).toFixed(1)}%`);
});

test("chips and samples tell two processes of one name apart", async (viewer) => {
  const sample = (pid: number): string =>
    `cc1 ${pid}/${pid} ${pid}.000000: 1000000 cpu-clock:\n\t1234 main+0x4 (/bin/cc1)\n\n`;
  await viewer.openText(sample(71) + sample(72));
  await viewer.tab("Samples");
  const processes = (await viewer.rows("samples")).map((row) => row.process);
  assert.deepEqual(processes, ["cc1 (71)", "cc1 (72)"]);
  await viewer.pickLane("72");
  await viewer.says("#chips", /Process\s+cc1 \(72\)/);
  await viewer.press("ArrowUp", "Space");
  await viewer.says("#chips", /Processes\s+cc1 \(71\), cc1 \(72\)/);
});

test("a function is focused on, hidden and excluded", async (viewer) => {
  await viewer.open();
  await viewer.select("serve");
  await viewer.click("Focus function");
  await viewer.equalsReport("--focus", "serve");
  await viewer.select("parse");
  await viewer.click("Hide function");
  await viewer.select("walk");
  await viewer.click("Exclude function");
  await viewer.equalsReport("--focus", "serve", "--hide", "parse", "--ignore", "walk");
  await viewer.click("Undo: Focus serve");
  await viewer.equalsReport("--hide", "parse", "--ignore", "walk");
  await viewer.click("Clear all");
  await viewer.equalsReport();
});

test("a module is focused on, hidden and excluded", async (viewer) => {
  await viewer.open();
  const libc = ["memcpy", "write", "epoll_wait", "nanosleep"];
  const options = { Focus: "--focus", Hide: "--hide", Exclude: "--ignore" };
  for (const [title, option] of Object.entries(options)) {
    await viewer.select("memcpy");
    await viewer.click(`${title} module`);
    await viewer.equalsReport(...libc.flatMap((name) => [option, name]));
    await viewer.click(`Undo: ${title} module libc.so.6`);
  }
});

test("inlined, kernel and native frames are left out", async (viewer) => {
  await viewer.open();
  await viewer.click("No inlined");
  await viewer.equalsReport("--no-inline");
  await viewer.click("No kernel");
  await viewer.equalsReport("--no-inline", "--no-kernel");
  await viewer.click("No native");
  await viewer.equalsReport("--no-inline", "--no-kernel", "--no-native");
});

test("real Python is seen alone, or among native frames", async (viewer) => {
  await viewer.open("python.cairn");
  await viewer.says(".footer", /Managed code/);
  await viewer.equalsReport();
  await viewer.click("No native");
  await viewer.equalsReport("--no-native");
  const modules = (await viewer.rows("functions")).map((row) => row.module).filter(Boolean);
  assert.deepEqual([...new Set(modules)], ["[python]"]);
});

test("a real recording has the report's figures", async (viewer) => {
  await viewer.open("recorded.cairn");
  await viewer.equalsReport();
  await viewer.visit("#hide=serve_client&no-inline=1");
  await viewer.equalsReport(
    "--hide",
    "serve_client",
    "--no-inline",
    ...(await viewer.drag(0.2, 0.9)),
  );
});

test("real waits are drawn, and idle threads are left out", async (viewer) => {
  await viewer.open("waiting.cairn");
  await viewer.says("#timeline .legend", /Running[^]*Blocked/);
  const idlers = lane("idler");
  assert.equal(await viewer.count(idlers), 3);
  for (const across of [0.1, 0.5, 0.9]) {
    const colour = await viewer.pixel(`${idlers} canvas`, across, 15);
    assert.deepEqual(colour, [0xdd, 0xe1, 0xe8, 0xff]);
  }
  await viewer.equalsReport();
  await viewer.click("No idle threads");
  assert.equal(await viewer.count(idlers), 0);
  await viewer.equalsReport("--no-idle");
  await viewer.equalsReport("--no-idle", ...(await viewer.drag(0.2, 0.7)));
});

test("the idle time of real firmware is left out", async (viewer) => {
  await viewer.open("firmware.cairn");
  await viewer.equalsReport();
  await viewer.click("No idle threads");
  await viewer.equalsReport("--no-idle");
});

test("real waits for work are left out, and their workers stay", async (viewer) => {
  await viewer.open("workers.cairn");
  await viewer.click("No idle threads");
  assert.equal(await viewer.count(lane("worker")), 2);
  await viewer.equalsReport("--no-idle");
});

test("fractional weights add up as in the report", async (viewer) => {
  await viewer.open("fractions.folded");
  await viewer.equalsReport();
});

test("Back and Forward undo and redo, and a link holds everything", async (viewer) => {
  await viewer.open();
  await viewer.select("memcpy");
  await viewer.pickLane("worker");
  const range = await viewer.drag(0.3, 0.8);
  await viewer.click("Focus function");
  const link = await viewer.page.evaluate(() => location.hash);
  await viewer.travel(-1);
  await viewer.equalsReport("--thread", "worker", ...range);
  await viewer.travel(-1);
  await viewer.equalsReport("--thread", "worker");
  await viewer.travel(1);
  await viewer.equalsReport("--thread", "worker", ...range);
  await viewer.visit(link);
  await viewer.says("#details .whole-name", /^memcpy$/);
  await viewer.equalsReport("--thread", "worker", "--focus", "memcpy", ...range);
});

test("a fragment that makes no sense is ignored", async (viewer) => {
  await viewer.open();
  await viewer.visit("#view=x&event=9&threads=99-999999999999&range=2_1&zoom=7.7&function=1e9&%");
  await viewer.equalsReport();
  await viewer.visit("#handler=0.99&callees=9_99&sort=x");
  await viewer.equalsReport();
});

test("an empty selection says so, and offers the way back", async (viewer) => {
  await viewer.open();
  await viewer.visit("#focus=handle_upload&range=0_0.5");
  await viewer.says("#view", /No sample matches the selection/);
  await viewer.click("Clear the selection");
  await viewer.equalsReport();
  await viewer.open("shop.cairn", "--focus", "absent");
  await viewer.says("#view", /This profile has no samples/);
});
