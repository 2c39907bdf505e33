/** The table of functions. */
import type { App, View } from "../app";
import { Memo } from "../model/memo";
import { functionLabel } from "../ui/describe";
import { element, fill, notice } from "../ui/dom";
import { Table, type TableColumn } from "../ui/table";
import { costColumns } from "./cost_columns";

/** The columns that say where a function is. */
export function placeColumns<Row>(app: App, functionOf: (row: Row) => number): TableColumn<Row>[] {
  const text = (id: string, title: string, of: (fn: number) => string): TableColumn<Row> => ({
    id,
    title,
    style: `place ${id}`,
    value: (row) => of(functionOf(row)),
    cell: (row) => [element("span", "name", of(functionOf(row)))],
  });
  const module = text("module", "Module", (fn) => app.profile.module(fn).name);
  return app.isDiff ? [module] : [module, text("file", "File", (fn) => app.profile.definition(fn))];
}

export class FunctionsView implements View {
  readonly element: HTMLElement;
  private readonly table: Table<number>;
  private readonly empty = element("div");
  private readonly rows = new Memo<number[]>();
  /** The selected function, as of the last update. */
  private revealed = 0;

  constructor(private readonly app: App) {
    const { analysis, profile } = app;
    this.table = new Table<number>(app, {
      id: "functions",
      label: "Functions",
      defaultSort: "self",
      columns: [
        ...costColumns(
          app,
          "self",
          (fn: number) => analysis.functions().self.at(fn),
          (fn) => fn,
        ),
        ...costColumns(
          app,
          "total",
          (fn: number) => analysis.functions().total.at(fn),
          (fn) => fn,
        ),
        {
          id: "name",
          title: "Function",
          style: "grow",
          value: (fn) => profile.name(fn),
          cell: (fn) => functionLabel(app, fn),
        },
        ...placeColumns(app, (fn: number) => fn),
      ],
      decorate: (row, fn) => row.setAttribute("aria-selected", `${fn === app.state.selected}`),
      onCursor: (fn) => app.select(fn),
      onOpen: () => app.store.go({ view: app.views.includes("source") ? "source" : "samples" }),
    });
    this.element = element("div", "view", this.empty, this.table.list.element);
  }

  focus(): void {
    this.table.list.element.focus();
  }

  update(): void {
    const { analysis, state } = this.app;
    const { total } = analysis.functions();
    const { matches } = analysis.search();
    const rows = this.rows.get([total, matches, this.table.sort], () =>
      this.table.sorted(total.ranked().filter((fn) => !matches || matches[fn])),
    );
    this.table.list.cursor = rows.indexOf(state.selected);
    this.table.list.element.hidden = !rows.length;
    fill(this.empty, !rows.length && notice("No function matches the search"));
    this.table.show(rows);
    if (state.selected !== this.revealed) this.table.revealCursor();
    this.revealed = state.selected;
  }
}
