/** The flame graph: a canvas the size of the window, over a scroller the size of the graph. */
import type { App, View } from "../app";
import { type CallNode, follow } from "../model/call_node";
import { Memo } from "../model/memo";
import { describeCost, describeFunction } from "../ui/describe";
import { type Child, clamp, dispatchKey, element, prepareCanvas } from "../ui/dom";
import { type Box, boxAt, layOut } from "./layout";
import { Legend } from "./legend";
import { Painter, ROW_HEIGHT } from "./paint";

export class FlameView implements View {
  readonly element: HTMLElement;
  private readonly canvas = element("canvas");
  private readonly extent = element("div", "flame-extent", this.canvas);
  private readonly scroller = element(
    "div",
    { id: "flame", tabindex: 0, role: "application", "aria-label": "Flame graph" },
    this.extent,
  );
  private readonly spoken = element("div", { class: "spoken", "aria-live": "polite" });
  private readonly legend: Legend;
  private readonly layouts = new Memo<Box[][]>();
  private rows: Box[][] = [];
  private zoomed: CallNode | undefined;
  /** The frame that the keyboard is on. */
  private cursor: CallNode | undefined;
  private hovered: CallNode | undefined;

  constructor(private readonly app: App) {
    this.legend = new Legend(app);
    this.element = element("div", "view", this.scroller, this.legend.element, this.spoken);
    this.scroller.addEventListener("scroll", () => this.paint());
    this.scroller.addEventListener("keydown", (event) => this.onKey(event));
    this.scroller.addEventListener("blur", () => app.tooltip.hide());
    this.canvas.addEventListener("pointermove", (event) => this.hover(event));
    this.canvas.addEventListener("pointerleave", () => this.hover(null));
    this.canvas.addEventListener("click", (event) => this.choose(this.nodeAt(event)));
    this.canvas.addEventListener("dblclick", () => this.zoom(this.cursor));
    new ResizeObserver(() => {
      if (this.scroller.isConnected) this.update();
    }).observe(this.scroller);
  }

  focus(): void {
    this.scroller.focus();
  }

  update(): void {
    const { analysis, state } = this.app;
    this.legend.update();
    const root = analysis.root();
    const zoomed = (this.zoomed = follow(root, state.zoom));
    const cursor = this.cursor && follow(root, this.cursor.path());
    this.cursor = cursor?.fn === state.selected ? cursor : undefined;

    const { clientWidth: width, clientHeight: height } = this.scroller;
    this.rows = this.layouts.get([zoomed, width, height, state.icicle], () => {
      const rows = (this.rows = layOut(zoomed, width));
      this.extent.style.height = `${Math.max(height, rows.length * ROW_HEIGHT)}px`;
      this.scrollTo(Math.max(0, zoomed.depth - 3));
      return rows;
    });
    this.paint();
  }

  /** How far the root's edge of the window is from the root. */
  private get scrolled(): number {
    const { scrollTop, scrollHeight, clientHeight } = this.scroller;
    return this.app.state.icicle ? scrollTop : scrollHeight - clientHeight - scrollTop;
  }

  /** Puts a depth at the root's edge of the window. */
  private scrollTo(depth: number): void {
    const { scrollHeight, clientHeight } = this.scroller;
    const distance = depth * ROW_HEIGHT;
    const { icicle } = this.app.state;
    this.scroller.scrollTop = icicle ? distance : scrollHeight - clientHeight - distance;
  }

  private yOf(depth: number): number {
    const distance = depth * ROW_HEIGHT - this.scrolled;
    return this.app.state.icicle ? distance : this.scroller.clientHeight - distance - ROW_HEIGHT;
  }

  private paint(): void {
    const { clientWidth: width, clientHeight: height } = this.scroller;
    if (!this.zoomed || !width) return;
    const painter = new Painter(this.app, prepareCanvas(this.canvas, width, height), this.zoomed);
    const { selected } = this.app.state;
    const first = Math.max(0, Math.floor(this.scrolled / ROW_HEIGHT));
    const end = Math.min(this.rows.length, first + Math.ceil(height / ROW_HEIGHT) + 1);
    for (let depth = first; depth < end; depth++) {
      const y = this.yOf(depth);
      for (const box of this.rows[depth]) {
        painter.frame(box, y);
        const isSelected = selected !== 0 && box.node.fn === selected && box.width > 2;
        if (box.node === this.cursor) painter.outline(box, y, 2);
        else if (isSelected || box.node === this.hovered) painter.outline(box, y, 1);
      }
    }
  }

  private nodeAt(event: MouseEvent): CallNode | undefined {
    const { left, top, bottom } = this.canvas.getBoundingClientRect();
    const distance = this.app.state.icicle ? event.clientY - top : bottom - event.clientY;
    const depth = Math.floor((distance + this.scrolled) / ROW_HEIGHT);
    return boxAt(this.rows, depth, event.clientX - left)?.node;
  }

  private describe(node: CallNode): Child[] {
    const { app } = this;
    return [...describeFunction(app, node.fn, node.inlined), describeCost(app, node.fn, node)];
  }

  private hover(event: PointerEvent | null): void {
    const node = event ? this.nodeAt(event) : undefined;
    if (node && event) this.app.tooltip.show(event.clientX, event.clientY, ...this.describe(node));
    else this.app.tooltip.hide();
    if (node === this.hovered) return;
    this.hovered = node;
    this.canvas.style.cursor = node ? "pointer" : "";
    this.paint();
  }

  private choose(node: CallNode | undefined): void {
    this.cursor = node;
    this.app.select(node?.fn ?? 0);
  }

  private zoom(node: CallNode | undefined): void {
    if (node) this.app.store.go({ zoom: node.path() });
  }

  /** Moves the cursor, and shows what the pointer would. */
  private step(node: CallNode | null | undefined): void {
    const box = node && this.rows.at(node.depth)?.find((candidate) => candidate.node === node);
    if (!box) return;
    const lowest = node.depth + 1 - this.scroller.clientHeight / ROW_HEIGHT;
    this.scrollTo(clamp(this.scrolled / ROW_HEIGHT, lowest, node.depth));
    this.choose(node);
    const { left, top } = this.canvas.getBoundingClientRect();
    const y = top + this.yOf(node.depth) + ROW_HEIGHT / 2;
    this.app.tooltip.show(left + box.x, y, ...this.describe(node));
    this.spoken.textContent = `${this.app.label(node.fn)}, ${this.app.share(node.total.weight)}`;
  }

  private beside(node: CallNode, offset: number): CallNode | undefined {
    const row = this.rows.at(node.depth) ?? [];
    const index = row.findIndex((box) => box.node === node) + offset;
    return index < 0 ? undefined : row.at(index)?.node;
  }

  private onKey(event: KeyboardEvent): void {
    const isShown = this.cursor && this.beside(this.cursor, 0);
    const node = isShown ? this.cursor : this.zoomed;
    if (!node) return;
    const inwards = (): void => this.step(node.children().at(0));
    const outwards = (): void => this.step(node.parent);
    const { icicle } = this.app.state;
    dispatchKey(event, {
      ArrowUp: icicle ? outwards : inwards,
      ArrowDown: icicle ? inwards : outwards,
      ArrowLeft: () => this.step(this.beside(node, -1)),
      ArrowRight: () => this.step(this.beside(node, 1)),
      Enter: () => this.zoom(node),
      Backspace: () => this.zoom(this.zoomed?.parent ?? undefined),
    });
  }
}
