/** The flame graph, and what the pointer and the keys do to it. */
import type { App, View } from "../app";
import { type CallNode, follow } from "../model/call_node";
import { Memo } from "../model/memo";
import { describeCost, describeFunction } from "../ui/describe";
import { type Child, dispatchKey, element, prepareCanvas } from "../ui/dom";
import { type Box, boxAt, Filler, hidingMatches, layOut } from "./layout";
import { Legend } from "./legend";
import { labelOf, Painter, ROW_HEIGHT } from "./paint";
import { Viewport } from "./viewport";

/** Rows that are kept in sight beside the one that matters. */
const MARGIN = 3;
/** A frame with this much of the width is still the trunk. */
const TRUNK_SHARE = 0.9;
/** In pixels: a frame that is brought into sight gets at least this width. */
const READABLE = 40;

export class FlameView implements View {
  readonly element: HTMLElement;
  private readonly viewport: Viewport;
  private readonly spoken = element("div", { class: "spoken", "aria-live": "polite" });
  private readonly legend: Legend;
  private readonly zooms = new Memo<CallNode>();
  private readonly layouts = new Memo<Box[][]>();
  private readonly hiding = new Memo<Set<CallNode>>();
  private rows: Box[][] = [];
  /** As of the last update. */
  private shown?: { root: CallNode; zoomed: CallNode; invert: boolean; selected: number };
  /** The frame that the keyboard is on. */
  private cursor: CallNode | undefined;
  private hovered: CallNode | undefined;

  constructor(private readonly app: App) {
    this.legend = new Legend(app);
    this.viewport = new Viewport(app, () => this.paint());
    const { element: scroller, canvas } = this.viewport;
    this.element = element("div", "view", scroller, this.legend.element, this.spoken);
    scroller.addEventListener("keydown", (event) => this.onKey(event));
    scroller.addEventListener("blur", () => app.tooltip.hide());
    canvas.addEventListener("pointermove", (event) => this.hover(event));
    canvas.addEventListener("pointerleave", () => this.hover(null));
    canvas.addEventListener("click", (event) => this.choose(this.nodeAt(event)));
    canvas.addEventListener("dblclick", () => this.zoom(this.cursor));
    new ResizeObserver(() => {
      if (scroller.isConnected) this.update();
    }).observe(scroller);
  }

  focus(): void {
    this.viewport.element.focus();
  }

  update(): void {
    const { viewport, shown: before } = this;
    const { invert, selected } = this.app.state;
    const [root, zoomed] = [this.app.analysis.root(), this.findZoomed()];
    this.shown = { root, zoomed, invert, selected };
    if (root !== before?.root) this.cursor &&= follow(root, this.cursor.path());
    if (this.cursor?.fn !== selected) this.cursor = undefined;
    this.legend.update(zoomed);

    const width = viewport.element.clientWidth;
    this.rows = this.layouts.get([zoomed, width], () => layOut(zoomed, width));
    const isSameFrame =
      before?.invert === invert &&
      (root === before.root ? zoomed === before.zoomed : zoomed.fn === before.zoomed.fn);
    if (isSameFrame) viewport.wanted += zoomed.depth - before.zoomed.depth;
    else viewport.wanted = this.openingDepth(zoomed);
    viewport.fit(this.rows.length);
    if (selected && selected !== before?.selected && !this.cursor) this.revealFunction(selected);
    this.paint();
  }

  /** Zooms only if it must, and then as little as it can. */
  reveal(path: number[]): void {
    const { analysis, store } = this.app;
    const node = follow(analysis.root(), path);
    if ((this.boxOf(node)?.width ?? 0) < READABLE) {
      const largest = (node.total.size * this.viewport.element.clientWidth) / READABLE;
      let top = node;
      while (top.parent && top.parent.total.size <= largest) top = top.parent;
      store.slide("reveal", { zoom: top.path(), callees: null });
    }
    this.viewport.reveal(node.depth, MARGIN);
    this.step(node);
  }

  private findZoomed(): CallNode {
    const { zoom, callees } = this.app.state;
    const frame = follow(this.app.analysis.root(), zoom);
    const isOpened = callees && frame.depth === zoom.length && frame.children().at(callees.from);
    if (!isOpened) return frame;
    return this.zooms.get([frame, callees.from, callees.to], () => new Filler(frame, callees));
  }

  /** Just short of the zoomed frame; or of the first fork, if the trunk would fill the window. */
  private openingDepth(zoomed: CallNode): number {
    const least = TRUNK_SHARE * this.viewport.element.clientWidth;
    const fork = this.rows.findIndex((row) => !row.some(({ width }) => width >= least));
    const isLong = fork - zoomed.depth > this.viewport.height / 2;
    return Math.max(0, (isLong ? fork : zoomed.depth) - MARGIN);
  }

  /** Scrolls to its widest frame, unless one is in sight. */
  private revealFunction(fn: number): void {
    const boxes = this.rows.flat().filter(({ node }) => node.fn === fn);
    if (!boxes.length || boxes.some(({ node }) => this.viewport.shows(node.depth))) return;
    const widest = boxes.reduce((a, b) => (b.width > a.width ? b : a));
    this.viewport.reveal(widest.node.depth, MARGIN);
  }

  /** The first row in sight, and the first beyond. */
  private rowsInSight(): [number, number] {
    const { first, height } = this.viewport;
    return [Math.floor(first), Math.min(this.rows.length, Math.ceil(first + height))];
  }

  /** A row that the window's edge cuts counts as not drawn. */
  private hidesMatch(): Set<CallNode> {
    const { matches } = this.app.analysis.search();
    const end = Math.floor(this.viewport.first + this.viewport.height);
    return this.hiding.get([this.rows[0], matches, end], () =>
      matches ? hidingMatches(this.rows.slice(0, end), matches) : new Set(),
    );
  }

  private paint(): void {
    const { clientWidth: width, clientHeight: height } = this.viewport.element;
    if (!this.shown || !width) return;
    const { zoomed, selected } = this.shown;
    const context = prepareCanvas(this.viewport.canvas, width, height);
    const painter = new Painter(this.app, context, zoomed);
    const hiding = this.hidesMatch();
    const [first, end] = this.rowsInSight();
    for (let depth = first; depth < end; depth++) {
      const y = this.viewport.yOf(depth);
      for (const box of this.rows[depth]) {
        painter.frame(box, y);
        if (hiding.has(box.node)) painter.markHiding(box, y);
        const isSelected = selected !== 0 && box.node.fn === selected && box.width > 2;
        if (box.node === this.cursor) painter.outline(box, y, 2);
        else if (isSelected || box.node === this.hovered) painter.outline(box, y, 1);
      }
    }
    const { matches } = this.app.analysis.search();
    const isFound = ({ node }: Box): boolean => matches?.[node.fn] === 1 || hiding.has(node);
    const isPassed = matches !== null && this.rows.slice(0, first).some((row) => row.some(isFound));
    this.legend.showRows(first, end, this.rows.length, isPassed);
  }

  private boxOf(node: CallNode): Box | undefined {
    return this.rows.at(node.depth)?.find((box) => box.node === node);
  }

  private nodeAt(event: MouseEvent): CallNode | undefined {
    const { left } = this.viewport.canvas.getBoundingClientRect();
    return boxAt(this.rows, this.viewport.depthAt(event.clientY), event.clientX - left)?.node;
  }

  private describe(node: CallNode): Child[] {
    const { app } = this;
    const hint = (text: string): HTMLElement => element("div", "where", text);
    const heading =
      node instanceof Filler
        ? [element("div", "whole-name", labelOf(app, node)), hint("Double-click to open them")]
        : describeFunction(app, node.fn, node.inlined);
    const hides = this.hidesMatch().has(node) && hint("Holds a match that is not drawn here");
    const hasNoVerdict = app.isDiff && node instanceof Filler;
    return [...heading, !hasNoVerdict && describeCost(app, node.fn, node), hides];
  }

  private hover(event: PointerEvent | null): void {
    const node = event ? this.nodeAt(event) : undefined;
    if (node && event) this.app.tooltip.show(event.clientX, event.clientY, ...this.describe(node));
    else this.app.tooltip.hide();
    if (node === this.hovered) return;
    this.hovered = node;
    this.viewport.canvas.style.cursor = node ? "pointer" : "";
    this.paint();
  }

  private choose(node: CallNode | undefined): void {
    this.cursor = node;
    this.app.select(node?.fn ?? 0);
  }

  private zoom(node: CallNode | null | undefined): void {
    const { store } = this.app;
    if (node instanceof Filler) store.go({ zoom: node.caller.path(), callees: node.ranks });
    else if (node) store.go({ zoom: node.path(), callees: null });
  }

  /** Moves the cursor, and shows what the pointer would. */
  private step(node: CallNode | null | undefined): void {
    const box = node && this.boxOf(node);
    if (!box) return;
    const { app, viewport } = this;
    viewport.reveal(node.depth);
    this.choose(node);
    const { left, top } = viewport.canvas.getBoundingClientRect();
    const y = top + viewport.yOf(node.depth) + ROW_HEIGHT / 2;
    app.tooltip.show(left + box.x, y, ...this.describe(node));
    this.spoken.textContent = `${labelOf(app, node)}, ${app.share(node.total.weight)}`;
  }

  private beside(node: CallNode, offset: number): CallNode | undefined {
    const row = this.rows.at(node.depth) ?? [];
    const index = row.findIndex((box) => box.node === node) + offset;
    return index < 0 ? undefined : row.at(index)?.node;
  }

  /** The cursor; without one, the zoomed frame or the first that is in sight beyond it. */
  private keyboardNode(zoomed: CallNode): CallNode | undefined {
    if (this.cursor && this.boxOf(this.cursor)) return this.cursor;
    return this.rows.at(Math.max(zoomed.depth, Math.ceil(this.viewport.first)))?.[0].node;
  }

  private onKey(event: KeyboardEvent): void {
    const zoomed = this.shown?.zoomed;
    const node = zoomed && this.keyboardNode(zoomed);
    if (!node) return;
    const inwards = (): void =>
      this.step(this.rows.at(node.depth + 1)?.find((box) => box.node.parent === node)?.node);
    const outwards = (): void => this.step(node.parent);
    const { icicle } = this.app.state;
    dispatchKey(event, {
      ArrowUp: icicle ? outwards : inwards,
      ArrowDown: icicle ? inwards : outwards,
      ArrowLeft: () => this.step(this.beside(node, -1)),
      ArrowRight: () => this.step(this.beside(node, 1)),
      Enter: () => this.zoom(node),
      Backspace: () => this.zoom(zoomed.parent),
    });
  }
}
