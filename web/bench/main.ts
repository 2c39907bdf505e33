/**
 * Times the viewer and speedscope in one browser, and prints the milliseconds as JSON.
 * Usage: main.js LARGE_PAGE SMALL_PAGE [SPEEDSCOPE_URL]
 */
import assert from "node:assert/strict";
import { type Browser, errors, type Page } from "playwright-core";
import { launchChromium } from "../tests/browser";

const RUNS = 3;
const GESTURES = 7;
const PATIENCE_MS = 45_000;

function median(values: number[]): number {
  return values.sort((a, b) => a - b)[values.length >> 1];
}

/** Both viewers first write on a canvas as they draw the graph, which shows a frame later. */
function watchForPicture(): void {
  const { prototype } = CanvasRenderingContext2D;
  const fillText = Reflect.get(prototype, "fillText");
  prototype.fillText = function (...words) {
    fillText.apply(this, words);
    prototype.fillText = fillText;
    requestAnimationFrame(() =>
      setTimeout(() => (document.documentElement.dataset.pictureMs = `${performance.now()}`)),
    );
  };
}

async function open(browser: Browser, url: string): Promise<{ page: Page; pictureMs: number }> {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  page.setDefaultTimeout(PATIENCE_MS);
  await page.addInitScript(watchForPicture);
  await page.goto(url, { waitUntil: "commit" });
  const pictureMs = await page.locator("html[data-picture-ms]").getAttribute("data-picture-ms");
  return { page, pictureMs: Number(pictureMs) };
}

async function timePicture(browser: Browser, url: string): Promise<number> {
  const { page, pictureMs } = await open(browser, url);
  await page.close();
  return pictureMs;
}

/** If it draws nothing in time, `ms` is how long it was given. */
async function timePeer(browser: Browser, url: string): Promise<{ ms: number; drew: boolean }> {
  try {
    return { ms: (await open(browser, url)).pictureMs, drew: true };
  } catch (error) {
    if (!(error instanceof errors.TimeoutError)) throw error;
    return { ms: PATIENCE_MS, drew: false };
  }
}

/** From the event that ends a gesture until the frame after it has been drawn. */
async function timeGesture(
  page: Page,
  type: string,
  gesture: () => Promise<void>,
): Promise<number> {
  const timer = await page.evaluateHandle((name) => {
    const elapsed = new Promise<number>((done) => {
      const start = (): void => {
        const startMs = performance.now();
        requestAnimationFrame(() => setTimeout(() => done(performance.now() - startMs)));
      };
      window.addEventListener(name, start, { capture: true, once: true });
    });
    return { elapsed };
  }, type);
  const before = page.url();
  await gesture();
  const elapsedMs = await timer.evaluate(({ elapsed }) => elapsed);
  assert.notEqual(page.url(), before, "the gesture changed nothing");
  return elapsedMs;
}

async function timeGestures(browser: Browser, url: string): Promise<Record<string, number>> {
  const { page } = await open(browser, url);
  const flame = await page.locator("#flame").boundingBox();
  const axis = await page.locator("#axis").boundingBox();
  assert(flame && axis);
  const [zooms, ranges]: number[][] = [[], []];
  for (let i = 0; i < GESTURES; i++) {
    const y = flame.y + flame.height - 70 - 19 * i;
    zooms.push(await timeGesture(page, "dblclick", () => page.mouse.dblclick(flame.x + 20, y)));
    await page.getByText("Reset zoom").click();
  }
  await page.keyboard.press("Escape");
  for (let i = 0; i < GESTURES; i++) {
    await page.mouse.move(axis.x + 10 + 20 * i, axis.y + 10);
    await page.mouse.down();
    await page.mouse.move(axis.x + axis.width / 2 + 20 * i, axis.y + 10);
    ranges.push(await timeGesture(page, "pointerup", () => page.mouse.up()));
  }
  await page.close();
  return { zoom: median(zooms), range: median(ranges) };
}

async function main(): Promise<void> {
  const [large, small, speedscope] = process.argv.slice(2);
  const browser = await launchChromium();
  try {
    const own = [];
    for (let run = 0; run < RUNS; run++) own.push(await timePicture(browser, large));
    const figures = {
      picture: median(own),
      large: await timeGestures(browser, large),
      small: await timeGestures(browser, small),
      // Once only, and last: it takes many seconds, and may still be at work afterwards.
      speedscope: speedscope ? await timePeer(browser, speedscope) : null,
    };
    console.log(JSON.stringify(figures));
  } finally {
    await browser.close();
  }
}

void main();
