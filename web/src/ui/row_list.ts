/** A scrolling list that has elements only for the rows in sight, and a cursor for the keyboard. */
import { clamp, dispatchKey, element } from "./dom";

export interface RowListOptions {
  id: string;
  role: "grid" | "treegrid" | "listbox";
  label: string;
  rowHeight: number;
  /** Stays above the rows, and is as high as one. */
  header?: HTMLElement;
  render(index: number): HTMLElement;
  /** These rows are now in sight, up to but not including `end`. */
  onDraw?(first: number, end: number): void;
  /** The reader has put the cursor on a row. */
  onCursor?(index: number): void;
}

export class RowList {
  readonly element: HTMLElement;
  /** A row, or -1. */
  cursor = -1;
  count = 0;
  private readonly body = element("div", { class: "rows-body", role: "presentation" });
  /** By index. Scrolling leaves them in place, and with them any text that is selected. */
  private readonly drawn = new Map<number, HTMLElement>();

  constructor(private readonly options: RowListOptions) {
    const { id, role, label, header } = options;
    const attributes = { id, class: "rows", role, tabindex: 0, "aria-label": label };
    this.element = element("div", attributes, header ?? null, this.body);
    this.element.style.setProperty("--row", `${options.rowHeight}px`);
    this.element.addEventListener("scroll", () => this.draw());
    this.element.addEventListener("keydown", (event) => this.onKey(event));
    new ResizeObserver(() => this.draw()).observe(this.element);
  }

  show(count: number): void {
    this.count = count;
    this.cursor = Math.min(this.cursor, count - 1);
    this.body.style.height = `${count * this.options.rowHeight}px`;
    this.redraw();
  }

  /** The row under an event, or -1. */
  indexAt(event: Event): number {
    const row = event.target instanceof Element && event.target.closest("[data-row]");
    return row ? Number(row.getAttribute("data-row")) : -1;
  }

  moveTo(index: number): void {
    if (!this.count) return;
    this.cursor = clamp(index, 0, this.count - 1);
    this.reveal(this.cursor);
    this.redraw();
    this.options.onCursor?.(this.cursor);
  }

  shows(index: number): boolean {
    const top = index * this.options.rowHeight - this.element.scrollTop;
    return top > -1 && top + this.options.rowHeight < this.visibleHeight() + 1;
  }

  /** Scrolls as little as will show a row, with `margin` rows on each side. */
  reveal(index: number, margin = 0): void {
    const { rowHeight } = this.options;
    const earliest = (index + margin + 1) * rowHeight - this.visibleHeight();
    const latest = Math.max(earliest, (index - margin) * rowHeight);
    this.element.scrollTop = clamp(this.element.scrollTop, earliest, latest);
    this.draw();
  }

  private visibleHeight(): number {
    return this.element.clientHeight - (this.options.header ? this.options.rowHeight : 0);
  }

  private redraw(): void {
    this.drawn.clear();
    this.draw();
  }

  private rowAt(index: number): HTMLElement {
    const row = this.drawn.get(index) ?? this.options.render(index);
    this.drawn.set(index, row);
    row.id = `${this.options.id}-${index}`;
    row.dataset.row = `${index}`;
    row.classList.toggle("cursor", index === this.cursor);
    return row;
  }

  private place(rows: HTMLElement[]): void {
    const kept = rows.findIndex((row) => row.parentNode);
    for (const row of [...this.body.children]) if (!rows.some((one) => one === row)) row.remove();
    this.body.prepend(...rows.slice(0, Math.max(0, kept)));
    this.body.append(...rows.filter((row) => !row.parentNode));
  }

  private draw(): void {
    const { id, rowHeight } = this.options;
    const first = Math.max(0, Math.floor(this.element.scrollTop / rowHeight) - 2);
    const end = Math.min(this.count, first + Math.ceil(this.visibleHeight() / rowHeight) + 5);
    for (const index of this.drawn.keys())
      if (index < first || index >= end) this.drawn.delete(index);
    this.place(Array.from({ length: end - first }, (_, i) => this.rowAt(first + i)));
    this.body.style.paddingTop = `${Math.min(first, this.count) * rowHeight}px`;
    this.options.onDraw?.(first, end);
    if (this.cursor < first || this.cursor >= end) {
      this.element.removeAttribute("aria-activedescendant");
    } else this.element.setAttribute("aria-activedescendant", `${id}-${this.cursor}`);
  }

  private onKey(event: KeyboardEvent): void {
    const page = Math.max(1, Math.floor(this.visibleHeight() / this.options.rowHeight) - 1);
    dispatchKey(event, {
      ArrowDown: () => this.moveTo(this.cursor + 1),
      ArrowUp: () => this.moveTo(this.cursor - 1),
      PageDown: () => this.moveTo(this.cursor + page),
      PageUp: () => this.moveTo(this.cursor - page),
      Home: () => this.moveTo(0),
      End: () => this.moveTo(this.count - 1),
    });
  }
}
