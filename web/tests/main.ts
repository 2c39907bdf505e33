/**
 * Runs the tests that standard input names, one a line, in one browser. Answers each with a line of
 * JSON: the list of what went wrong.
 * Usage: main.js PROGRAM FOLDER_OF_PROFILES chromium|firefox-esr
 */
import { createInterface } from "node:readline";
import { launchChromium, launchFirefox } from "./browser";
import "./diff.test";
import "./flame.test";
import { tests, Viewer } from "./harness";
import "./heap.test";
import "./latency.test";
import "./page.test";
import "./place.test";
import "./roots.test";
import "./search.test";
import "./selection.test";
import "./tables.test";
import "./views.test";

async function run(viewer: Viewer, name: string): Promise<string[]> {
  try {
    await viewer.reset();
    const body = tests.get(name);
    if (!body) throw new Error("no such test; is its file imported by main.ts?");
    await body(viewer);
  } catch (error) {
    viewer.faults.push(error instanceof Error ? (error.stack ?? error.message) : "failed");
  }
  return viewer.faults.splice(0);
}

async function main(): Promise<void> {
  const browser = await (process.argv[4] === "chromium" ? launchChromium() : launchFirefox());
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  const viewer = new Viewer(page, process.argv[2], process.argv[3]);
  for await (const name of createInterface({ input: process.stdin })) {
    console.log(JSON.stringify(await run(viewer, name)));
  }
  await browser.close();
}

void main();
