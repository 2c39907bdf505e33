/** The selected function's instructions, beside its source. */
import type { App } from "../app";
import type { Instruction, Listing } from "../data/schema";
import { column, textColumn } from "../ui/columns";
import { element, fill } from "../ui/dom";
import * as format from "../ui/format";
import { Table } from "../ui/table";
import { setHeat } from "./source_lines";

export interface Line {
  file: number;
  line: number;
}

export function isSameLine(a: Line, b: Line | undefined): boolean {
  return a.line > 0 && a.line === b?.line && a.file === b.file;
}

function hottestOf(instructions: readonly Instruction[]): Instruction | undefined {
  return [...instructions].sort((a, b) => b.weight - a.weight).at(0);
}

export class Instructions {
  readonly element: HTMLElement;
  readonly table: Table<Instruction>;
  private readonly caption = element("p", "caveat");
  private listing: Listing | undefined;
  private hottest = 0;
  private afterGap = new Set<Instruction>();
  private lit: Line | undefined;

  constructor(
    private readonly app: App,
    onCursor: (line: Line) => void,
  ) {
    const share = ({ weight }: Instruction): string =>
      weight ? format.share(weight, this.listing?.weight ?? 0) : "";
    this.table = new Table<Instruction>(app, {
      id: "instructions",
      label: "Instructions",
      columns: [
        {
          ...column("Total", "figure portion", (row: Instruction) => [share(row)]),
          value: (row) => row.weight,
        },
        column("Line", "figure line", ({ line }) => [`${line || ""}`]),
        column("Address", "figure address", ({ address }) => [address]),
        textColumn("Instruction", "grow code", ({ text }) => text),
      ],
      decorate: (made, row) => {
        made.ariaSelected = `${isSameLine(row, this.lit)}`;
        made.classList.toggle("after-gap", this.afterGap.has(row));
        setHeat(made, row.weight, this.hottest);
      },
      onCursor,
    });
    this.element = element("div", "view", this.caption, this.table.list.element);
  }

  /** False if the page has none for that function. */
  show(fn: number): boolean {
    const listing = this.app.profile.facts.listings?.find((one) => one.function === fn);
    this.element.hidden = !listing;
    if (listing && listing !== this.listing) this.load(listing);
    else this.table.show(this.table.rows);
    return listing !== undefined;
  }

  /** Marks the instructions of a line. Unless the cursor is on one, it goes to their hottest. */
  light(line: Line): void {
    const { table } = this;
    const hottest = hottestOf(table.rows.filter((row) => isSameLine(row, line)));
    if (hottest && !isSameLine(line, table.current))
      table.list.cursor = table.rows.indexOf(hottest);
    this.lit = line;
    table.show(table.rows);
    if (hottest) table.revealCursor();
  }

  private load(listing: Listing): void {
    const { instructions: rows, weight } = (this.listing = listing);
    const hottest = hottestOf(rows);
    const endOf = ({ address, size }: Instruction): bigint => BigInt(address) + BigInt(size);
    const { unit = "" } = this.app.profile.facts.events.find((event) => event.shown) ?? {};
    const whole = format.amount(weight, unit);
    fill(this.caption, `Shares are of its ${whole} in the whole profile.`);
    this.afterGap = new Set(
      rows.filter((row, i) => i && endOf(rows[i - 1]) !== BigInt(row.address)),
    );
    this.hottest = hottest?.weight ?? 0;
    this.lit = undefined;
    this.table.showAnew(rows);
    this.table.list.cursor = hottest ? rows.indexOf(hottest) : -1;
    this.table.show(rows);
    this.table.revealCursor();
  }
}
