/** A track above the lanes: one quantity over time. Its label is a switch. */
import type { App, Part } from "../app";
import { Memo } from "../model/memo";
import type { Range, State } from "../state";
import { button, element, fill, prepareCanvas } from "../ui/dom";
import * as format from "../ui/format";
import type { Axis } from "./axis";

const GRAPH_HEIGHT = 36;

export interface TrackOptions {
  id: string;
  name: string;
  hint: string;
  unit: string;
  /** The most that the quantity reached in each of so many equal parts of a window. */
  measure(window: Range, bins: number): Float64Array;
  isOn(): boolean;
  /** What a click on the label chooses. */
  toggled(): Partial<State>;
  /** What a drag along it chooses beside its range. */
  dragged?: Partial<State>;
  isLeftOut?(level: number): boolean;
}

export class Track implements Part {
  readonly element: HTMLElement;
  private readonly largest = element("span", "muted wide-only");
  private readonly label: HTMLElement;
  private readonly canvas = element("canvas", { role: "img" });
  private readonly levels = new Memo<Float64Array>();

  constructor(
    private readonly app: App,
    private readonly axis: Axis,
    private readonly options: TrackOptions,
  ) {
    const { id, name, hint, unit } = options;
    const toggle = (): void => app.store.go(options.toggled());
    this.element = element("div", { id, class: "lane track" });
    this.label = button(
      { class: "label", title: hint },
      toggle,
      element("span", "name", name),
      this.largest,
    );
    fill(this.element, this.label, this.canvas);
    this.canvas.addEventListener("pointermove", (event) => {
      this.canvas.title = format.amount(this.binned()[Math.floor(event.offsetX)] ?? 0, unit);
    });
  }

  choiceOfDrag(start: Event): Partial<State> | undefined {
    return start.target === this.canvas ? this.options.dragged : undefined;
  }

  update(): void {
    const { options } = this;
    const { track, hatch } = this.app.palette.scheme;
    const levels = this.binned();
    const most = levels.reduce((a, b) => Math.max(a, b), 0);
    this.label.setAttribute("aria-pressed", `${options.isOn()}`);
    this.largest.dataset.value = `${most}`;
    this.largest.textContent = `up to ${format.amount(most, options.unit)}`;
    this.canvas.ariaLabel = `${options.name}, ${this.largest.textContent}`;
    const context = prepareCanvas(this.canvas, levels.length, GRAPH_HEIGHT);
    levels.forEach((level, x) => {
      const height = level > 0 ? Math.max(1, (level / most) * GRAPH_HEIGHT) : 0;
      context.fillStyle = options.isLeftOut?.(level) ? hatch : track;
      context.fillRect(x, GRAPH_HEIGHT - height, 1, height);
    });
  }

  /** One for each pixel. */
  private binned(): Float64Array {
    const { window, width } = this.axis;
    return this.levels.get([window.from, window.to, width, this.app.state.threads], () =>
      this.options.measure(window, width),
    );
  }
}
