/** The selected function's source lines, with the cost of each. */
import type { App, View } from "../app";
import type { SelfAndTotal } from "../model/analysis";
import { type Cost, NO_COST } from "../model/costs";
import { Memo } from "../model/memo";
import { element, fill, notice } from "../ui/dom";
import { Table } from "../ui/table";
import { plainColumn } from "./cost_columns";
import { type SourceRow, sourceRows } from "./source_lines";

const NO_TEXT =
  "This page was written without source text. To see it, run cairn view with no -o, or write the " +
  "page again with --include source.";

export class SourceView implements View {
  readonly element: HTMLElement;
  private readonly table: Table<SourceRow>;
  private readonly message = element("div");
  private readonly rows = new Memo<SourceRow[]>();
  private hottest = 0;

  constructor(private readonly app: App) {
    this.table = new Table<SourceRow>(app, {
      id: "source",
      label: "Source lines",
      columns: [
        plainColumn(app, "total", (row: SourceRow) => this.costOf(row, "total")),
        plainColumn(app, "self", (row: SourceRow) => this.costOf(row, "self")),
        { id: "line", title: "Line", style: "figure line", cell: (row) => [`${row.line || ""}`] },
        { id: "text", title: "Source", style: "grow code", cell: (row) => [row.text] },
      ],
      decorate: (made, row) => {
        made.classList.toggle("file", !row.line);
        made.classList.toggle("after-gap", row.afterGap);
        const heat = this.hottest ? this.costOf(row, "total").size / this.hottest : 0;
        made.style.setProperty("--heat", `${heat && 0.1 + 0.9 * heat}`);
      },
    });
    this.element = element("div", "view", this.message, this.table.list.element);
  }

  focus(): void {
    this.table.list.element.focus();
  }

  update(): void {
    const { profile, state } = this.app;
    const obstacle = this.obstacle();
    const caveat = !profile.facts.sources && NO_TEXT;
    fill(this.message, obstacle ?? (caveat && element("p", "caveat", caveat)));
    this.table.list.element.hidden = obstacle !== null;
    if (obstacle) return;

    const costs = this.costs();
    const rows = this.rows.get([costs], () => sourceRows(profile, state.selected, costs));
    const isNew = rows !== this.table.rows;
    const [hottestFrame] = costs.total.ranked();
    this.hottest = costs.total.size[hottestFrame];
    this.table.show(rows);
    if (!isNew) return;
    const longest = rows.reduce((most, row) => Math.max(most, row.text.length), 0);
    this.table.list.element.style.setProperty("--longest", `${longest}ch`);
    this.table.list.element.scrollTop = 0;
    this.table.list.reveal(
      rows.findIndex((row) => row.frame === hottestFrame),
      5,
    );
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
    if (
      this.costs()
        .total.ranked()
        .some((frame) => profile.columns.frameLine[frame])
    )
      return null;
    const cure = "Build it with -g, or name the folder of its debug files with --debug-dir.";
    return notice(`The profile has no lines for ${name}`, profile.module(fn).problem || cure);
  }
}
