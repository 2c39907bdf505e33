/**
 * Times the viewer and speedscope in one browser, and prints the milliseconds as JSON.
 * Usage: main.js LARGE_PAGE SMALL_PAGE [SPEEDSCOPE_PAGE ITS_INPUT]
 */
import assert from "node:assert/strict";
import type { Browser, Page } from "playwright-core";
import { launchChromium } from "../tests/browser";

const RUNS = 3;
const GESTURES = 7;
const PATIENCE_MS = 60_000;
/** Of every stack of bench/tools/viewer_profile.c. */
const OUTERMOST_FUNCTION = "engine::stage_0::step_0";

function median(values: number[]): number {
  return values.sort((a, b) => a - b)[values.length >> 1];
}

/**
 * The picture is there in the frame after a viewer has written a function's name on a canvas. Its
 * time counts from the choice of a file, or else from the start of the page's loading.
 */
function watchForPicture(name: string): void {
  let startMs = 0;
  window.addEventListener("change", () => (startMs = performance.now()), { capture: true });
  const { prototype } = CanvasRenderingContext2D;
  const fillText = Reflect.get(prototype, "fillText");
  prototype.fillText = function (...words) {
    fillText.apply(this, words);
    if (words[0] !== name) return;
    prototype.fillText = fillText;
    requestAnimationFrame(() =>
      setTimeout(() => {
        document.documentElement.dataset.pictureMs = `${performance.now() - startMs}`;
      }),
    );
  };
}

/** Fails if the profile is not drawn. `file` is given to the page's file chooser. */
async function open(
  browser: Browser,
  url: string,
  file?: string,
): Promise<{ page: Page; pictureMs: number }> {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  page.setDefaultTimeout(PATIENCE_MS);
  await page.addInitScript(watchForPicture, OUTERMOST_FUNCTION);
  await page.goto(url);
  if (file) await page.locator("input[type=file]").first().setInputFiles(file);
  const pictureMs = await page.locator("html[data-picture-ms]").getAttribute("data-picture-ms");
  return { page, pictureMs: Number(pictureMs) };
}

async function timePicture(browser: Browser, url: string, file?: string): Promise<number> {
  const { page, pictureMs } = await open(browser, url, file);
  await page.close();
  return pictureMs;
}

/** The median for each page and file. They take turns, so that drift falls on all alike. */
async function timePictures(browser: Browser, jobs: [string, string?][]): Promise<number[]> {
  const times = jobs.map((): number[] => []);
  for (let run = 0; run < RUNS; run++) {
    for (const [index, [url, file]] of jobs.entries()) {
      times[index].push(await timePicture(browser, url, file));
    }
  }
  return times.map(median);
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
  const [large, small, speedscope, input] = process.argv.slice(2);
  const browser = await launchChromium();
  try {
    const jobs: [string, string?][] = speedscope ? [[large], [speedscope, input]] : [[large]];
    const [picture, peer = null] = await timePictures(browser, jobs);
    const figures = {
      picture,
      speedscope: peer,
      large: await timeGestures(browser, large),
      small: await timeGestures(browser, small),
    };
    console.log(JSON.stringify(figures));
  } finally {
    await browser.close();
  }
}

void main();
