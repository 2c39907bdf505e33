/** Which rows of the flame graph are in sight: a canvas over a scroller the size of the graph. */
import type { App } from "../app";
import { clamp, element } from "../ui/dom";
import { ROW_HEIGHT } from "./paint";

export class Viewport {
  readonly canvas = element("canvas");
  readonly element: HTMLElement;
  /**
   * The depth at the root's edge of the window, as last asked for. It outlasts a graph or a window
   * in which the browser cannot scroll that far.
   */
  wanted = 0;
  private readonly extent = element("div", {}, this.canvas);
  /** Where this code left the scroll bar. Any other place is the reader's doing. */
  private placedTop = 0;

  constructor(
    private readonly app: App,
    onScroll: () => void,
  ) {
    const attributes = { id: "flame", tabindex: 0, role: "application" };
    this.element = element("div", { ...attributes, "aria-label": "Flame graph" }, this.extent);
    this.element.addEventListener("scroll", () => {
      if (!this.element.isConnected) return;
      const isResized = this.canvas.clientHeight !== this.element.clientHeight;
      if (!isResized && this.element.scrollTop !== this.placedTop) this.wanted = this.first;
      this.placedTop = this.element.scrollTop;
      onScroll();
    });
  }

  /** In rows, and not always whole ones, like `first`. */
  get height(): number {
    return this.element.clientHeight / ROW_HEIGHT;
  }

  /** The depth at the root's edge of the window. */
  get first(): number {
    const { scrollTop, scrollHeight, clientHeight } = this.element;
    const distance = this.app.state.icicle ? scrollTop : scrollHeight - clientHeight - scrollTop;
    return Math.max(0, distance) / ROW_HEIGHT;
  }

  /** Makes room for so many rows, and goes to the wanted one. */
  fit(rows: number): void {
    this.extent.style.height = `${Math.max(this.element.clientHeight, rows * ROW_HEIGHT)}px`;
    this.scrollTo(this.wanted);
  }

  scrollTo(depth: number): void {
    const { scrollHeight, clientHeight } = this.element;
    const distance = (this.wanted = depth) * ROW_HEIGHT;
    const { icicle } = this.app.state;
    this.element.scrollTop = icicle ? distance : scrollHeight - clientHeight - distance;
    this.placedTop = this.element.scrollTop;
  }

  shows(depth: number): boolean {
    return depth >= this.first && depth + 1 <= this.first + this.height;
  }

  /** Scrolls as little as will show a depth, with `margin` rows on each side. */
  reveal(depth: number, margin = 0): void {
    this.scrollTo(clamp(this.first, depth + margin + 1 - this.height, depth - margin));
  }

  /** Of a row's top, in the canvas. */
  yOf(depth: number): number {
    const rows = depth - this.first;
    return Math.round(ROW_HEIGHT * (this.app.state.icicle ? rows : this.height - rows - 1));
  }

  depthAt(clientY: number): number {
    const { top, bottom } = this.canvas.getBoundingClientRect();
    const distance = this.app.state.icicle ? clientY - top : bottom - clientY;
    return Math.floor(distance / ROW_HEIGHT + this.first);
  }
}
