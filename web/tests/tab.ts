/**
 * A browser's tab, read and clicked by CSS selectors. Playwright's locators would load a large
 * script into each page, which costs more than most tests do, and the viewer needs no waiting for.
 */
import assert from "node:assert/strict";
import type { Page } from "playwright-core";

type Point = [x: number, y: number];

export interface Found {
  text: string;
  /** Its exact figure. */
  value: number;
  attributes: Partial<Record<string, string>>;
  box: Record<"x" | "y" | "width" | "height", number>;
  /** Whether nothing covers its middle. */
  isClickable: boolean;
}

/** Runs in the page, once the browser has told it of any scroll or resize. */
async function findInPage([selector, words]: readonly [string, string?]): Promise<Found[]> {
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const says = (part: Element): boolean => part.ariaLabel === words || part.textContent === words;
  return [...document.querySelectorAll<HTMLElement>(selector)]
    .filter((one) => one.getClientRects().length)
    .filter((one) => words === undefined || says(one) || [...one.querySelectorAll("*")].some(says))
    .map((one) => {
      const { x, y, width, height } = one.getBoundingClientRect();
      return {
        text: one.innerText,
        value: Number(one.dataset.value),
        attributes: Object.fromEntries([...one.attributes].map(({ name, value }) => [name, value])),
        box: { x, y, width, height },
        isClickable: one.contains(document.elementFromPoint(x + width / 2, y + height / 2)),
      };
    });
}

export class Tab {
  readonly faults: string[] = [];

  constructor(readonly page: Page) {
    page.on("console", (message) => this.faults.push(`console: ${message.text()}`));
    page.on("pageerror", (error) =>
      this.faults.push(`error: ${error.message} ${error.stack ?? ""}`),
    );
    page.on("dialog", (dialog) => this.faults.push(`dialog: ${dialog.message()}`));
    page.on("request", (request) => {
      const isOwn = request.isNavigationRequest() && request.url().startsWith("file:");
      if (!isOwn) this.faults.push(`request: ${request.url()}`);
    });
  }

  /** The elements that are shown; with `words`, those that have a part which says just that. */
  all(selector: string, words?: string): Promise<Found[]> {
    return this.page.evaluate(findInPage, [selector, words] as const);
  }

  async first(selector: string, words?: string): Promise<Found> {
    const found = (await this.all(selector, words)).at(0);
    assert(found, `${selector} ${words ?? ""} is not shown`);
    return found;
  }

  async count(selector: string): Promise<number> {
    return (await this.all(selector)).length;
  }

  async texts(selector: string): Promise<string[]> {
    return (await this.all(selector)).map(({ text }) => text);
  }

  async text(selector: string): Promise<string> {
    return (await this.first(selector)).text;
  }

  async figures(selector: string): Promise<number[]> {
    return (await this.all(selector)).map(({ value }) => value);
  }

  async figure(selector: string): Promise<number> {
    return (await this.first(selector)).value;
  }

  async box(selector: string): Promise<Found["box"]> {
    return (await this.first(selector)).box;
  }

  async says(selector: string, expected: RegExp): Promise<void> {
    assert.match(await this.text(selector), expected);
  }

  /** Runs `code` in the page, on the first element of a selector. */
  within<Result>(
    selector: string,
    code: (element: HTMLElement, given: number) => Result,
    given = 0,
  ): Promise<Awaited<Result>> {
    const element = `document.querySelector(${JSON.stringify(selector)})`;
    return this.page.evaluate<Awaited<Result>>(`(${code.toString()})(${element}, ${given})`);
  }

  async middleOf(selector: string, words?: string): Promise<Point> {
    const { box, isClickable } = await this.first(selector, words);
    assert(isClickable, `${selector} ${words ?? ""} is covered, or out of sight`);
    return [Math.floor(box.x + box.width / 2), Math.floor(box.y + box.height / 2)];
  }

  async clickOn(selector: string, words?: string): Promise<void> {
    await this.page.mouse.click(...(await this.middleOf(selector, words)));
  }

  /** Firefox's driver never counts a second click, so there the page is sent that one's events. */
  async doubleClick([x, y]: Point): Promise<void> {
    const isChromium = this.page.context().browser()?.browserType().name() === "chromium";
    await this.page.mouse.click(x, y, { clickCount: isChromium ? 2 : 1 });
    if (isChromium) return;
    await this.page.evaluate(
      (at) => {
        for (const type of ["click", "dblclick"]) {
          const event = new MouseEvent(type, { ...at, detail: 2, bubbles: true });
          document.elementFromPoint(at.clientX, at.clientY)?.dispatchEvent(event);
        }
      },
      { clientX: x, clientY: y },
    );
  }

  async dragBetween(from: Point, to: Point): Promise<void> {
    const { mouse } = this.page;
    await mouse.move(...from);
    await mouse.down();
    await mouse.move(...to);
    await mouse.up();
  }

  focus(selector: string): Promise<void> {
    return this.within(selector, (element) => element.focus());
  }

  async press(...keys: string[]): Promise<void> {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  /** Waits until the page has its new size. */
  async resize(width: number, height = 800): Promise<void> {
    await this.page.setViewportSize({ width, height });
    await this.page.waitForFunction(`innerWidth === ${width} && innerHeight === ${height}`);
  }

  /** Waits until the page has been told. */
  async travel(steps: number): Promise<void> {
    await this.page.evaluate(async (by) => {
      const told = new Promise((done) => window.addEventListener("popstate", done));
      history.go(by);
      await told;
    }, steps);
  }

  /** Waits until the page has been told. */
  async scroll(id: string, by: number): Promise<void> {
    const scroll = async (scroller: HTMLElement, pixels: number): Promise<void> => {
      const told = new Promise((done) => scroller.addEventListener("scroll", done));
      scroller.scrollTop += pixels;
      await told;
    };
    await this.within(`#${id}`, scroll, by);
  }

  /** Red, green, blue and opacity of a canvas, at a part of its width and a height in pixels. */
  async pixel(selector: string, across: number, height: number): Promise<number[]> {
    await this.first(selector);
    return this.page.evaluate(
      ([canvas, part, up]) => {
        const from = document.querySelector<HTMLCanvasElement>(canvas);
        const copy = new OffscreenCanvas(1, 1).getContext("2d");
        if (from) copy?.drawImage(from, -Math.floor(from.width * part), up - from.height);
        return [...(copy?.getImageData(0, 0, 1, 1).data ?? [])];
      },
      [selector, across, height] as const,
    );
  }
}
