/** The table of functions. */
import type { App, View } from "../app";
import { Memo } from "../model/memo";
import { element, fill, notice } from "../ui/dom";
import { Table } from "../ui/table";
import { costColumns, nameColumn, placeColumns } from "./cost_columns";

export class FunctionsView implements View {
  readonly element: HTMLElement;
  private readonly table: Table<number>;
  private readonly empty = element("div");
  private readonly rows = new Memo<number[]>();
  /** The selected function, as of the last update. */
  private revealed = 0;

  constructor(private readonly app: App) {
    const { analysis } = app;
    const itself = (fn: number): number => fn;
    const costs = (["self", "total"] as const).flatMap((kind) =>
      costColumns(app, kind, (fn: number) => analysis.functions()[kind].at(fn), itself),
    );
    this.table = new Table<number>(app, {
      id: "functions",
      label: "Functions",
      defaultSort: "self",
      columns: [...costs, nameColumn(app, itself), ...placeColumns(app, itself)],
      decorate: (row, fn) => row.setAttribute("aria-selected", `${fn === app.state.selected}`),
      onCursor: (fn) => app.select(fn),
      onOpen: () => app.store.go({ view: app.views.includes("source") ? "source" : "samples" }),
    });
    this.element = element("div", "view", this.empty, this.table.element);
  }

  focus(): void {
    this.table.element.focus();
  }

  update(): void {
    const { analysis, state } = this.app;
    const { total } = analysis.functions();
    const { matches } = analysis.search();
    const rows = this.rows.get([total, matches, this.table.sort], () =>
      this.table.sorted(total.ranked().filter((fn) => !matches || matches[fn])),
    );
    this.table.list.cursor = rows.indexOf(state.selected);
    this.table.element.hidden = !rows.length;
    fill(this.empty, !rows.length && notice("No function matches the search"));
    this.table.show(rows);
    if (state.selected !== this.revealed) this.table.revealCursor();
    this.revealed = state.selected;
  }
}
