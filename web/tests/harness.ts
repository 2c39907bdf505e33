/** What a test gets: the real program, and a tab that fails it on any error or request. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Locator, Page } from "playwright-core";

export const tests = new Map<string, (viewer: Viewer) => Promise<void>>();

/** pytest finds the calls that start a line. */
export function test(name: string, body: (viewer: Viewer) => Promise<void>): void {
  tests.set(name, body);
}

export interface Report {
  weight: number;
  functions: { name: string; line?: number; self: number; total: number }[];
}

/** The text of a row's cells by column, and their exact figures where they have any. */
export type Row = Record<string, string | number>;

/** As the page spells a name. */
export function shown(name: string): string {
  return name.replace("\x1b", "\\u{1b}");
}

/** As part of a folded stack: "a0;a1;a2". */
export function chain(prefix: string, length: number): string {
  return Array.from({ length }, (_, i) => `${prefix}${i}`).join(";");
}

export function lines(count: number, line: (index: number) => string): string {
  return Array.from({ length: count }, (_, index) => `${line(index)}\n`).join("");
}

export const FLAME_ROW_HEIGHT = 19;

export class Viewer {
  readonly faults: string[] = [];
  /** The arguments that name the profile on show. */
  private source: string[] = [];
  /** Makes each address new, so that the page is loaded and not just scrolled. */
  private visits = 0;
  private pointer: [x: number, y: number] = [0, 0];

  constructor(
    readonly page: Page,
    private readonly program: string,
    readonly folder: string,
  ) {
    page.on("console", (message) => this.faults.push(`console: ${message.text()}`));
    page.on("pageerror", (error) => this.faults.push(`error: ${error.stack ?? error.message}`));
    page.on("dialog", (dialog) => this.faults.push(`dialog: ${dialog.message()}`));
    page.on("request", (request) => {
      const isOwn = request.isNavigationRequest() && request.url().startsWith("file:");
      if (!isOwn) this.faults.push(`request: ${request.url()}`);
    });
  }

  /** Tests share a tab, since starting one costs more than most of them do. */
  async reset(): Promise<void> {
    await this.page.setViewportSize({ width: 1280, height: 800 });
    await this.page.emulateMedia({ colorScheme: "light" });
    await this.page.mouse.move(0, 0);
  }

  cairn(...words: string[]): string {
    const options = { cwd: this.folder, stdio: "pipe", maxBuffer: 2 ** 28 } as const;
    return execFileSync(this.program, words, options).toString();
  }

  /** What a command says of the profile on show. */
  json(...words: string[]): unknown {
    return JSON.parse(this.cairn(...words, "--json", ...this.source));
  }

  open(...source: string[]): Promise<void> {
    return this.openWith([], source.length ? source : ["shop.cairn"]);
  }

  openWithSourceText(...source: string[]): Promise<void> {
    return this.openWith(["--include=source", "--source-dir=."], source);
  }

  openWithObjects(...source: string[]): Promise<void> {
    return this.openWith(["--include=objects"], source);
  }

  private async openWith(options: string[], source: string[]): Promise<void> {
    this.source = source;
    this.cairn("view", "-o", "page.html", ...options, ...source);
    await this.visit("");
  }

  /** Of a profile that is text, such as folded stacks. */
  async openText(text: string): Promise<void> {
    writeFileSync(join(this.folder, "written.txt"), text);
    await this.open("written.txt");
  }

  /** Loads page.html afresh. */
  async visit(fragment: string): Promise<void> {
    const url = pathToFileURL(join(this.folder, "page.html")).href;
    await this.page.goto(`${url}?${++this.visits}${fragment}`);
    await this.page.locator("main, .notice h2").first().waitFor();
  }

  /** As a colleague would who is sent the link. */
  async followOwnLink(): Promise<void> {
    await this.visit(await this.page.evaluate(() => location.hash));
  }

  /** Waits until the page has been told. */
  async back(): Promise<void> {
    await this.page.evaluate(async () => {
      const told = new Promise((done) => window.addEventListener("popstate", done));
      history.back();
      await told;
    });
  }

  async press(...keys: string[]): Promise<void> {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  async click(name: string): Promise<void> {
    await this.page.getByRole("button", { name, exact: true }).click();
  }

  async tab(name: string): Promise<void> {
    await this.page.getByRole("tab", { name }).click();
  }

  /** Through the table of functions. */
  async select(name: string): Promise<void> {
    await this.tab("Functions");
    await this.page.locator("#functions").getByText(name, { exact: true }).first().click();
  }

  lane(name: string): Locator {
    return this.page.locator(".lane", { has: this.page.getByText(name, { exact: true }) });
  }

  text(selector: string): Promise<string> {
    return this.page.locator(selector).innerText();
  }

  async figure(selector: string): Promise<number> {
    return Number(await this.page.locator(selector).getAttribute("data-value"));
  }

  async says(selector: string, expected: RegExp): Promise<void> {
    assert.match(await this.text(selector), expected);
  }

  /** For what follows an event of the browser's own, such as a scroll or a resize. */
  async comesToSay(selector: string, expected: RegExp): Promise<void> {
    await this.page.locator(selector).filter({ hasText: expected }).waitFor();
  }

  tabs(): Promise<string[]> {
    return this.page.getByRole("tab").allInnerTexts();
  }

  async search(text: string): Promise<void> {
    await this.page.getByLabel("Search").fill(text);
  }

  async box(selector: string): Promise<{ x: number; y: number; width: number; height: number }> {
    const box = await this.page.locator(selector).first().boundingBox();
    assert(box, `${selector} is not shown`);
    return box;
  }

  async showsCursor(id: string): Promise<boolean> {
    const [table, row] = [await this.box(`#${id}`), await this.box(`#${id} .cursor`)];
    return row.y >= table.y + row.height - 1 && row.y + row.height <= table.y + table.height + 1;
  }

  /** Waits until the browser has told the page of it. */
  async scroll(id: string, by: number): Promise<void> {
    await this.page.locator(`#${id}`).evaluate(async (scroller, pixels) => {
      const told = new Promise((done) => scroller.addEventListener("scroll", done));
      scroller.scrollTop += pixels;
      await told;
    }, by);
  }

  /** Every row of a table, scrolling through it. */
  rows(id: string): Promise<Row[]> {
    return this.page.locator(`#${id}`).evaluate((table) => {
      const rows: Row[] = [];
      for (let top = 0; top < table.scrollHeight; top += table.clientHeight / 2) {
        table.scrollTop = top;
        table.dispatchEvent(new Event("scroll"));
        for (const made of table.querySelectorAll<HTMLElement>("[data-row]")) {
          const row: Row = { level: Number(made.ariaLevel) };
          for (const cell of made.querySelectorAll<HTMLElement>("[data-column]")) {
            const { column = "", value } = cell.dataset;
            row[column] = value ? Number(value) : (cell.querySelector(".name") ?? cell).textContent;
          }
          rows[Number(made.dataset.row)] = row;
        }
      }
      table.scrollTop = 0;
      table.dispatchEvent(new Event("scroll"));
      return rows;
    });
  }

  async equalsReport(...selection: string[]): Promise<void> {
    const report = this.json("report", ...selection) as Report;
    await this.tab("Functions");
    const spell = (row: Row): string => `${row.name} ${row.self} ${row.total}`;
    const expected = report.functions.map((row) => spell({ ...row, name: shown(row.name) }));
    assert.deepEqual((await this.rows("functions")).map(spell).sort(), expected.sort());
    assert.equal(await this.figure("#totals"), report.weight);
  }

  /** Drags along the timeline between two parts of its width, and gives the same as options. */
  async drag(from: number, to: number): Promise<string[]> {
    const axis = await this.box("#axis");
    await this.page.mouse.move(axis.x + axis.width * from, axis.y + axis.height + 10);
    await this.page.mouse.down();
    await this.page.mouse.move(axis.x + axis.width * to, axis.y + axis.height + 10);
    await this.page.mouse.up();
    return this.rangeOptions();
  }

  async rangeOptions(): Promise<string[]> {
    const [, from, to] = /([\d.]+) s to ([\d.]+) s/.exec(await this.text("#chips")) ?? [];
    return ["--from", from, "--to", to];
  }

  /** Points at the flame graph at a depth and a part of its width, and gives the tooltip's text. */
  async point(depth: number, across: number, root: "bottom" | "top" = "bottom"): Promise<string> {
    const box = await this.box("#flame canvas");
    const distance = (depth + 0.5) * FLAME_ROW_HEIGHT;
    const y = root === "top" ? box.y + distance : box.y + box.height - distance;
    this.pointer = [box.x + box.width * across, y];
    await this.page.mouse.move(...this.pointer);
    return (await this.page.locator(".tooltip").isVisible()) ? this.text(".tooltip") : "";
  }

  /** Where `point` last pointed. */
  async clickHere(clickCount = 1): Promise<void> {
    await this.page.mouse.click(...this.pointer, { clickCount });
  }

  /** Red, green, blue and opacity of a canvas, at a part of its width and a height in pixels. */
  pixel(canvas: Locator, across: number, height: number): Promise<number[]> {
    return canvas.evaluate(
      (from: HTMLCanvasElement, [part, up]) => {
        const copy = new OffscreenCanvas(1, 1).getContext("2d");
        copy?.drawImage(from, -Math.floor(from.width * part), up - from.height);
        return [...(copy?.getImageData(0, 0, 1, 1).data ?? [])];
      },
      [across, height],
    );
  }

  /** Of a frame, below its label. */
  frameColour(depth: number, across: number): Promise<number[]> {
    return this.pixel(this.page.locator("#flame canvas"), across, depth * FLAME_ROW_HEIGHT + 3);
  }
}
