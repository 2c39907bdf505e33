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
  /** The reader has put the cursor on a row. */
  onCursor?(index: number): void;
}

export class RowList {
  readonly element: HTMLElement;
  /** A row, or -1. */
  cursor = -1;
  count = 0;
  private readonly body = element("div", { class: "rows-body", role: "presentation" });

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
    this.draw();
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
    this.draw();
    this.options.onCursor?.(this.cursor);
  }

  /** Scrolls as little as will show a row, with `margin` rows on each side. */
  reveal(index: number, margin = 0): void {
    const { rowHeight } = this.options;
    const earliest = (index + margin + 1) * rowHeight - this.visibleHeight();
    const latest = Math.max(earliest, (index - margin) * rowHeight);
    this.element.scrollTop = clamp(this.element.scrollTop, earliest, latest);
  }

  private visibleHeight(): number {
    return this.element.clientHeight - (this.options.header ? this.options.rowHeight : 0);
  }

  private draw(): void {
    const { id, rowHeight } = this.options;
    const first = Math.max(0, Math.floor(this.element.scrollTop / rowHeight) - 2);
    const end = Math.min(this.count, first + Math.ceil(this.visibleHeight() / rowHeight) + 5);
    const rows = [];
    for (let index = first; index < end; index++) {
      const row = this.options.render(index);
      row.id = `${id}-${index}`;
      row.dataset.row = `${index}`;
      row.classList.toggle("cursor", index === this.cursor);
      rows.push(row);
    }
    this.body.style.paddingTop = `${Math.min(first, this.count) * rowHeight}px`;
    this.body.replaceChildren(...rows);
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
