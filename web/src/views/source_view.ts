/** The selected function's source lines, with the cost of each, and its instructions. */
import type { App, View } from "../app";
import { ORIGIN, problemOf } from "../data/profile";
import type { Listing } from "../data/schema";
import type { SelfAndTotal } from "../model/analysis";
import { type Cost, NO_COST } from "../model/costs";
import { Memo } from "../model/memo";
import { spellFunction } from "../model/pattern";
import { caveat, type Child, element, fill, notice } from "../ui/dom";
import { Table } from "../ui/table";
import { plainColumn } from "./cost_columns";
import { Instructions, isSameLine, type Line } from "./instructions";
import { setHeat, type SourceRow, sourceRows } from "./source_lines";

const NO_TEXT =
  "This page was written without source text. To see it, run cairn view with no -o, or write the " +
  "page again with --include source.";

/** By origin: why a function has no lines, or how it gets some. */
const NO_LINES: Record<number, string> = {
  [ORIGIN.own]: "Build it with -g, or name the folder of its debug files with --debug-dir.",
  [ORIGIN.library]: "Install the library's debug files, or name their folder with --debug-dir.",
  [ORIGIN.kernel]: "It is a function of the kernel, of which only the name is known.",
  [ORIGIN.jit]: "It was compiled while the program ran, and its runtime gave no lines.",
  [ORIGIN.managed]: "Its runtime gave no lines for it.",
  [ORIGIN.marker]: "It is a marker, and no code. Select one of its callers or callees.",
};

export class SourceView implements View {
  readonly element: HTMLElement;
  private readonly table: Table<SourceRow>;
  private readonly instructions: Instructions;
  private readonly caption = element("div");
  private readonly message = element("div", "view");
  private readonly rows = new Memo<SourceRow[]>();
  private hottest = 0;

  constructor(private readonly app: App) {
    const whole = (): number => app.analysis.functions().total.weight[app.state.selected];
    this.table = new Table<SourceRow>(app, {
      id: "source",
      label: "Source lines",
      columns: [
        plainColumn(app, "total", (row: SourceRow) => this.costOf(row, "total"), whole),
        plainColumn(app, "self", (row: SourceRow) => this.costOf(row, "self"), whole),
        { id: "line", title: "Line", style: "figure line", cell: (row) => [`${row.line || ""}`] },
        { id: "text", title: "Source", style: "grow code", cell: (row) => [row.text] },
      ],
      decorate: (made, row) => {
        made.classList.toggle("file", !row.line);
        made.classList.toggle("after-gap", row.afterGap);
        setHeat(made, this.costOf(row, "total").size, this.hottest);
      },
      marksCursor: true,
      onCursor: (row) => this.instructions.light(row),
    });
    this.instructions = new Instructions(app, whole, (line) => this.goTo(line));
    const panes = [this.message, this.table.element, this.instructions.table.element];
    this.element = element("div", "view", this.caption, element("div", "view beside", ...panes));
  }

  focus(): void {
    (this.table.element.hidden ? this.instructions.table : this.table).element.focus();
  }

  update(): void {
    const { profile, state } = this.app;
    const [listing, obstacle] = [this.listing(), this.obstacle()];
    fill(this.caption, ...(listing || !obstacle ? this.captions(listing) : []));
    fill(this.message, obstacle);
    this.message.hidden = !obstacle;
    this.table.element.hidden = obstacle !== null;
    this.element.classList.toggle("with-instructions", listing !== undefined);
    this.instructions.show(listing);
    if (obstacle) return;

    const costs = this.costs();
    const rows = this.rows.get([costs], () => sourceRows(profile, state.selected, costs));
    const isNew = rows !== this.table.rows;
    const [hottestFrame] = costs.total.ranked();
    this.hottest = costs.total.size[hottestFrame];
    if (isNew) this.table.list.cursor = -1;
    this.table.show(rows);
    if (!isNew) return;
    const longest = rows.reduce((most, row) => Math.max(most, row.text.length), 0);
    this.table.element.style.setProperty("--longest", `${longest}ch`);
    this.table.element.scrollTop = 0;
    this.table.list.reveal(
      rows.findIndex((row) => row.frame === hottestFrame),
      5,
    );
  }

  private goTo(line: Line): void {
    const { table } = this;
    table.list.cursor = table.rows.findIndex((row) => isSameLine(row, line));
    table.show(table.rows);
    table.revealCursor();
    this.instructions.light(line);
  }

  private listing(): Listing | undefined {
    const { profile, analysis, state } = this.app;
    if (!analysis.functions().total.has(state.selected)) return undefined;
    return profile.facts.listings?.find((one) => one.function === state.selected);
  }

  private captions(listing: Listing | undefined): Child[] {
    const { app } = this;
    const { profile } = app;
    const fn = app.state.selected;
    const total = app.amount(app.analysis.functions().total.weight[fn]);
    const isNative = profile.functionOrigin[fn] <= ORIGIN.library;
    const command = `cairn annotate --asm '${spellFunction(profile, fn)}'`;
    const unlisted = isNative && !listing && `For its instructions, run ${command}.`;
    return [
      caveat(`Shares are of the ${total} in ${app.label(fn)} and its callees.`),
      profile.facts.sources ? unlisted && caveat(unlisted) : caveat(NO_TEXT),
    ];
  }

  private costs(): SelfAndTotal {
    return this.app.analysis.lines(this.app.state.selected);
  }

  private costOf(row: SourceRow, kind: keyof SelfAndTotal): Cost {
    return row.frame ? this.costs()[kind].at(row.frame) : NO_COST;
  }

  private obstacle(): HTMLElement | null {
    const { profile, state, analysis } = this.app;
    const fn = state.selected;
    if (!fn) return notice("No function is selected", "Pick one in any view to see its lines.");
    const name = profile.name(fn);
    if (!analysis.functions().total.has(fn)) return notice(`No selected sample holds ${name}`);
    const frames = this.costs().total.ranked();
    if (frames.some((frame) => profile.columns.frameLine[frame])) return null;
    const cure = NO_LINES[profile.functionOrigin[fn]];
    return notice(`The profile has no lines for ${name}`, problemOf(profile.module(fn)) || cure);
  }
}
