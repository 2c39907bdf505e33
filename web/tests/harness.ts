/** What a test gets: the real program, and a tab that fails it on any error or request. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Page } from "playwright-core";
import { Tab } from "./tab";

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

/** The selector of the lanes of a name. */
export function lane(name: string): string {
  return `#lanes .lane:has([title^="${name}:"])`;
}

export const FLAME_ROW_HEIGHT = 19;
const TABLE_ROW_HEIGHT = 24;

export class Viewer extends Tab {
  /** The arguments that name the profile on show. */
  private source: string[] = [];
  /** Makes each address new, so that the page is loaded and not just scrolled. */
  private visits = 0;
  private pointer: [x: number, y: number] = [0, 0];

  constructor(
    page: Page,
    private readonly program: string,
    readonly folder: string,
  ) {
    super(page);
  }

  /** Tests share a tab, since starting one costs more than most of them do. */
  async reset(): Promise<void> {
    if (this.page.viewportSize()?.height !== 800 || this.page.viewportSize()?.width !== 1280)
      await this.resize(1280);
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
    await this.page.evaluate(async () => {
      while (!document.querySelector("main, .notice h2")) await new Promise(requestAnimationFrame);
    });
  }

  /** As a colleague would who is sent the link. */
  async followOwnLink(): Promise<void> {
    await this.visit(await this.page.evaluate(() => location.hash));
  }

  click(name: string): Promise<void> {
    return this.clickOn("button", name);
  }

  async tab(name: string): Promise<void> {
    const { attributes } = await this.first("[role=tab]", name);
    if (attributes["aria-selected"] !== "true") await this.clickOn("[role=tab]", name);
  }

  tabs(): Promise<string[]> {
    return this.texts("[role=tab]");
  }

  /** Through the table of functions. */
  async select(name: string): Promise<void> {
    await this.tab("Functions");
    const index = (await this.rows("functions")).findIndex((row) => row.name === name);
    await this.within(
      "#functions",
      (table, top) => (table.scrollTop = top),
      (index - 2) * TABLE_ROW_HEIGHT,
    );
    await this.clickOn("#functions .grow", name);
  }

  /** By its name or its number. */
  pickLane(name: string): Promise<void> {
    return this.clickOn("#lanes .label", name);
  }

  async chooseEvent(name: string): Promise<void> {
    const names = await this.within("header select", (menu) =>
      [...menu.children].map((one) => one.textContent),
    );
    const choose = (menu: HTMLElement, at: number): boolean =>
      Object.assign(menu, { selectedIndex: at }).dispatchEvent(new Event("change"));
    await this.within("header select", choose, names.indexOf(name));
  }

  /** As if pasted. The search keeps the keyboard. */
  async search(text: string): Promise<void> {
    await this.focus("header input");
    await this.page.evaluate((value) => {
      const input = document.querySelector("header input");
      if (input) Object.assign(input, { value }).dispatchEvent(new Event("input"));
    }, text);
  }

  async showsCursor(id: string): Promise<boolean> {
    const [table, row] = [await this.box(`#${id}`), await this.box(`#${id} .cursor`)];
    return row.y >= table.y + row.height - 1 && row.y + row.height <= table.y + table.height + 1;
  }

  /** Every row of a table, scrolling through it. */
  rows(id: string): Promise<Row[]> {
    return this.within(`#${id}`, (table) => {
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
    const y = axis.y + axis.height + 10;
    await this.dragBetween([axis.x + axis.width * from, y], [axis.x + axis.width * to, y]);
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
    return (await this.texts(".tooltip")).join();
  }

  /** Where `point` last pointed. */
  clickHere(): Promise<void> {
    return this.page.mouse.click(...this.pointer);
  }

  doubleClickHere(): Promise<void> {
    return this.doubleClick(this.pointer);
  }

  /** Of a frame, below its label. */
  frameColour(depth: number, across: number): Promise<number[]> {
    return this.pixel("#flame canvas", across, depth * FLAME_ROW_HEIGHT + 3);
  }
}
