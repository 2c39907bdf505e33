/** A table of any length, with a header that sorts. */
import type { App } from "../app";
import { copyRows, selectedRange } from "./copy";
import { button, type Child, dispatchKey, element } from "./dom";
import { RowList } from "./row_list";

export interface TableColumn<Row> {
  id: string;
  title: string;
  /** Classes for the heading and the cells. They decide the width. */
  style: string;
  cell(row: Row): Child[];
  /** What it sorts by: numbers largest first, text in alphabetical order. */
  value?(row: Row): number | string;
}

export interface TableOptions<Row> {
  id: string;
  label: string;
  columns: TableColumn<Row>[];
  role?: "treegrid";
  /** The id of the column to sort by at first. Without it the table does not sort. */
  defaultSort?: string;
  /** Whether the cursor's row is drawn as selected. */
  marksCursor?: boolean;
  decorate?(element: HTMLElement, row: Row): void;
  /** With the rows that are now in sight. */
  onDraw?(rows: readonly Row[]): void;
  onCursor?(row: Row): void;
  /** Enter, or a double click. */
  onOpen?(row: Row): void;
}

const ROW_HEIGHT = 24;
const ROWS_AROUND = 4;

export class Table<Row> {
  readonly list: RowList;
  rows: readonly Row[] = [];
  private readonly headings: HTMLElement[];

  constructor(
    private readonly app: App,
    private readonly options: TableOptions<Row>,
  ) {
    this.headings = options.columns.map((column) => this.renderHeading(column));
    this.list = new RowList({
      id: options.id,
      label: options.label,
      role: options.role ?? "grid",
      rowHeight: ROW_HEIGHT,
      header: element("div", { class: "row heading", role: "row" }, ...this.headings),
      render: (index) => this.renderRow(index),
      onDraw: (first, end) => options.onDraw?.(this.rows.slice(first, end)),
      onCursor: (index) => options.onCursor?.(this.rows[index]),
    });
    this.element.classList.add("table");
    this.element.addEventListener("click", (event) => this.onClick(event));
    this.element.addEventListener("copy", (event) => copyRows(this.list.element, event));
    this.element.addEventListener("keydown", (event) => {
      if (event.target === this.list.element) dispatchKey(event, { Enter: () => this.open() });
    });
  }

  get element(): HTMLElement {
    return this.list.element;
  }

  get current(): Row | undefined {
    return this.list.cursor < 0 ? undefined : this.rows[this.list.cursor];
  }

  /** As the state spells it; empty until the reader sorts this table. */
  get sort(): string {
    return this.app.state.sorts[this.options.id] ?? "";
  }

  show(rows: readonly Row[]): void {
    this.rows = rows;
    this.markSorting();
    this.element.setAttribute("aria-rowcount", `${rows.length + 1}`);
    this.list.show(rows.length);
  }

  /** Shows rows that are unlike the last, from the first of them. */
  showAnew(rows: readonly Row[]): void {
    if (rows !== this.rows) {
      this.list.cursor = 0;
      this.element.scrollTop = 0;
    }
    this.show(rows);
  }

  /** Scrolls to the cursor's row, unless that is in sight. */
  revealCursor(): void {
    const { list } = this;
    if (list.cursor >= 0 && !list.shows(list.cursor)) list.reveal(list.cursor, ROWS_AROUND);
  }

  /** In the order that the reader chose. */
  sorted(rows: readonly Row[]): Row[] {
    const { column, reverse } = this.sorting();
    const keyed = rows.map((row) => ({ row, key: column?.value?.(row) ?? 0 }));
    keyed.sort(({ key: a }, { key: b }) => {
      const order = typeof a === "number" ? Number(b) - a : Number(a > b) - Number(a < b);
      return reverse ? -order : order;
    });
    return keyed.map(({ row }) => row);
  }

  private sorting(): { column: TableColumn<Row> | undefined; reverse: boolean } {
    const { columns, defaultSort } = this.options;
    const { sort } = this;
    const chosen = columns.find(({ id }) => id === sort.replace(/^-/, ""));
    if (chosen && defaultSort) return { column: chosen, reverse: sort.startsWith("-") };
    return { column: columns.find(({ id }) => id === defaultSort), reverse: false };
  }

  private sortBy(column: TableColumn<Row>): void {
    const { store, state } = this.app;
    const { column: current, reverse } = this.sorting();
    const sort = column === current && !reverse ? `-${column.id}` : column.id;
    this.element.scrollTop = 0;
    store.amend({ sorts: { ...state.sorts, [this.options.id]: sort } });
  }

  private markSorting(): void {
    const { column: current, reverse } = this.sorting();
    this.options.columns.forEach((column, index) => {
      const order = column.style.includes("figure") !== reverse ? "descending" : "ascending";
      this.headings[index].ariaSort = column === current ? order : null;
    });
  }

  private renderHeading(column: TableColumn<Row>): HTMLElement {
    const sorts = this.options.defaultSort && "value" in column;
    const title = sorts ? button({}, () => this.sortBy(column), column.title) : column.title;
    return element("div", { class: `cell ${column.style}`, role: "columnheader" }, title);
  }

  private renderRow(index: number): HTMLElement {
    const row = this.rows[index];
    const cells = this.options.columns.map((column) => {
      const value = column.value?.(row);
      const attributes = {
        class: `cell ${column.style}`,
        role: "gridcell",
        "data-column": column.id,
        "data-value": typeof value === "number" ? value : undefined,
      };
      return element("div", attributes, ...column.cell(row));
    });
    const made = element(
      "div",
      { class: "row", role: "row", "aria-rowindex": index + 2 },
      ...cells,
    );
    if (this.options.marksCursor) made.ariaSelected = `${index === this.list.cursor}`;
    this.options.decorate?.(made, row);
    return made;
  }

  private onClick(event: MouseEvent): void {
    const index = this.list.indexAt(event);
    if (index < 0 || (event.target instanceof Element && event.target.closest("button"))) return;
    // A click redraws the row, so the browser's own double click would find it gone.
    if (event.detail === 2 && index === this.list.cursor) this.open();
    else if (!selectedRange(this.list.element)) this.list.moveTo(index);
  }

  private open(): void {
    if (this.current !== undefined) this.options.onOpen?.(this.current);
  }
}
