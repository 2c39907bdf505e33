/** The heap's size over time. A range that is dragged along it shows what grew in that range. */
import type { App, Part } from "../app";
import { binSizes, LIVE_BYTES } from "../model/heap";
import { Memo } from "../model/memo";
import type { State } from "../state";
import { button, element, fill, prepareCanvas } from "../ui/dom";
import * as format from "../ui/format";
import type { Axis } from "./axis";

const GRAPH_HEIGHT = 36;
const HINT = "Shows what is not freed. Drag along the track for what grew in a range.";

export class HeapTrack implements Part {
  readonly element = element("div", { id: "heap", class: "lane" });
  private readonly liveEvent: number;
  private readonly largest = element("span", "muted wide-only");
  private readonly label: HTMLElement;
  private readonly canvas = element("canvas", { role: "img" });
  private readonly sizes = new Memo<Float64Array>();

  constructor(
    private readonly app: App,
    private readonly axis: Axis,
  ) {
    this.liveEvent = app.profile.facts.events.findIndex((event) => event.name === LIVE_BYTES);
    const toggle = (): void => app.store.go({ event: this.isShown() ? null : this.liveEvent });
    this.label = button({ class: "label", title: HINT }, toggle, "Heap", this.largest);
    fill(this.element, this.label, this.canvas);
    this.canvas.addEventListener("pointermove", (event) => {
      this.canvas.title = format.amount(this.binned()[Math.floor(event.offsetX)] ?? 0, "bytes");
    });
  }

  /** What a drag chooses beside its range. */
  choiceOfDrag(start: Event): Partial<State> | undefined {
    return start.target === this.canvas ? { event: this.liveEvent } : undefined;
  }

  update(): void {
    const sizes = this.binned();
    const most = sizes.reduce((a, b) => Math.max(a, b), 0);
    this.label.setAttribute("aria-pressed", `${this.isShown()}`);
    this.largest.dataset.value = `${most}`;
    this.largest.textContent = `up to ${format.amount(most, "bytes")}`;
    this.canvas.ariaLabel = `The heap's size, ${this.largest.textContent}`;
    const context = prepareCanvas(this.canvas, sizes.length, GRAPH_HEIGHT);
    context.fillStyle = this.app.palette.scheme.runnable;
    sizes.forEach((size, x) => {
      const height = size > 0 ? Math.max(1, (size / most) * GRAPH_HEIGHT) : 0;
      context.fillRect(x, GRAPH_HEIGHT - height, 1, height);
    });
  }

  private isShown(): boolean {
    return this.app.analysis.events().includes(this.liveEvent);
  }

  /** One for each pixel. */
  private binned(): Float64Array {
    const { window, width } = this.axis;
    return this.sizes.get([window.from, window.to, width], () =>
      binSizes(this.app.profile, window, width),
    );
  }
}
