/** The selected function's instructions, beside its source. */
import type { App } from "../app";
import type { Instruction, Listing } from "../data/schema";
import { type Cost, NO_COST } from "../model/costs";
import { column, textColumn } from "../ui/columns";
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

function endOf({ address, size }: Instruction): bigint {
  return BigInt(address) + BigInt(size);
}

export class Instructions {
  readonly table: Table<Instruction>;
  private listing: Listing | undefined;
  private hottest = 0;
  private afterGap = new Set<Instruction>();
  private lit: Line | undefined;

  /** `whole` gives what shares are of. */
  constructor(
    private readonly app: App,
    whole: () => number,
    onCursor: (line: Line) => void,
  ) {
    const value = (row: Instruction): number => this.costOf(row).weight;
    const share = (row: Instruction): string =>
      value(row) ? format.share(value(row), whole()) : "";
    this.table = new Table<Instruction>(app, {
      id: "instructions",
      label: "Instructions",
      columns: [
        { ...column("Total", "figure portion", (row: Instruction) => [share(row)]), value },
        column("Line", "figure line", ({ line }) => [`${line || ""}`]),
        column("Address", "figure address", ({ address }) => [address]),
        textColumn("Instruction", "grow code", ({ text }) => text),
      ],
      decorate: (made, row) => {
        made.ariaSelected = `${isSameLine(row, this.lit)}`;
        made.classList.toggle("after-gap", this.afterGap.has(row));
        setHeat(made, this.costOf(row).size, this.hottest);
      },
      onCursor,
    });
  }

  show(listing: Listing | undefined): void {
    const { table } = this;
    const isNew = listing !== this.listing;
    const rows = listing?.instructions ?? [];
    this.listing = listing;
    table.element.hidden = !listing;
    const hottest = this.hottestOf(rows);
    this.hottest = hottest ? this.costOf(hottest).size : 0;
    if (isNew) {
      const follows = (row: Instruction, i: number): boolean =>
        !i || endOf(rows[i - 1]) === BigInt(row.address);
      this.afterGap = new Set(rows.filter((row, i) => !follows(row, i)));
      this.lit = undefined;
      table.list.cursor = hottest ? rows.indexOf(hottest) : -1;
    }
    table.show(rows);
    if (isNew) table.revealCursor();
  }

  /** Marks the instructions of a line. Unless the cursor is on one, it goes to their hottest. */
  light(line: Line): void {
    const { table } = this;
    const hottest = this.hottestOf(table.rows.filter((row) => isSameLine(row, line)));
    if (hottest && !isSameLine(line, table.current))
      table.list.cursor = table.rows.indexOf(hottest);
    this.lit = line;
    table.show(table.rows);
    if (hottest) table.revealCursor();
  }

  private costOf({ frames }: Instruction): Cost {
    const { app, listing } = this;
    return listing && frames.length
      ? app.analysis.instructions(listing).total.at(frames[0])
      : NO_COST;
  }

  private hottestOf(rows: readonly Instruction[]): Instruction | undefined {
    return [...rows].sort((a, b) => this.costOf(b).size - this.costOf(a).size).at(0);
  }
}
