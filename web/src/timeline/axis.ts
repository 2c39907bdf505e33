/** The ruler above the lanes: ticks, lost samples, and the range that is dragged along it. */
import type { App, Part } from "../app";
import { lossesIn } from "../model/quality";
import type { Range, State } from "../state";
import { clamp, dispatchKey, element, fill } from "../ui/dom";
import * as format from "../ui/format";

const TICK_SPACING = 90;
const LOSS_SPACING = 6;
/** In pixels: anything shorter is a click. */
const SHORTEST_DRAG = 4;

/** The smallest of 1, 2, 5, 10, 20... that is at least `least`. */
function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, least)));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

function placed(made: HTMLElement, left: number): HTMLElement {
  made.style.left = `${left}px`;
  return made;
}

export class Axis implements Part {
  readonly element = element("div", { id: "axis" });
  /** Lies over the lanes, and dims what is outside the range. */
  readonly overlay = element("div", "overlay");

  constructor(private readonly app: App) {}

  /** The last sample may be at the very end, and a range leaves out its own end. */
  get window(): Range {
    return this.app.state.window ?? { from: 0, to: this.app.profile.facts.durationNs + 1 };
  }

  get width(): number {
    return this.element.clientWidth;
  }

  update(): void {
    fill(this.element, ...this.ticks(), ...this.losses());
    this.overlay.style.width = `${this.width}px`;
    this.showRange(this.app.state.range);
  }

  /**
   * Lets a drag that starts in `area`, right of the lanes' names, choose a range, and with it
   * whatever else goes with the place where it started.
   */
  listen(area: HTMLElement, goesWith: (start: Event) => Partial<State> | undefined): void {
    area.addEventListener("pointerdown", (down) => {
      const start = down.clientX - this.element.getBoundingClientRect().left;
      if (down.button !== 0 || start < 0 || start > this.width) return;
      const dragged = (event: PointerEvent): Range | null => {
        const moved = event.clientX - down.clientX;
        return Math.abs(moved) < SHORTEST_DRAG ? null : this.between(start, start + moved);
      };
      const more = goesWith(down);
      const drag = new AbortController();
      const until = { signal: drag.signal };
      const finish = (range: Range | null): void => {
        drag.abort();
        this.app.store.go({ range, ...(range && more) });
      };
      const cancel = (): void => {
        drag.abort();
        this.showRange(this.app.state.range);
      };
      const onKey = (event: KeyboardEvent): void => dispatchKey(event, { Escape: cancel });
      window.addEventListener("keydown", onKey, { ...until, capture: true });
      area.setPointerCapture(down.pointerId);
      area.addEventListener("pointermove", (event) => this.showRange(dragged(event)), until);
      area.addEventListener("pointerup", (event) => finish(dragged(event)), until);
      area.addEventListener("pointercancel", cancel, until);
    });
  }

  /** Moves the ends of the range, each by a number of twentieths of the window. */
  nudge(fromSteps: number, toSteps: number): void {
    const { from, to } = this.app.state.range ?? this.window;
    const step = this.width / 20;
    const [left, right] = [this.xOf(from) + fromSteps * step, this.xOf(to) + toSteps * step];
    if (right - left < 1 || right < 1 || left > this.width - 1) return;
    this.app.store.slide("range", { range: this.between(left, right) });
  }

  private xOf(timeNs: number): number {
    const { from, to } = this.window;
    return ((timeNs - from) / (to - from)) * this.width;
  }

  /** Its ends are as round as a pixel allows, so that they are easy to quote. */
  private between(oneX: number, otherX: number): Range | null {
    const { from, to } = this.window;
    const perPixel = (to - from) / this.width;
    const grain = 10 ** Math.max(0, Math.floor(Math.log10(perPixel)));
    const at = (x: number): number => (from + clamp(x, 0, this.width) * perPixel) / grain;
    const range = {
      from: Math.floor(at(Math.min(oneX, otherX))) * grain,
      to: Math.ceil(at(Math.max(oneX, otherX))) * grain,
    };
    return range.to > range.from ? range : null;
  }

  private showRange(range: Range | null): void {
    const band = element("div", "band");
    const [left, right] = [range?.from ?? 0, range?.to ?? 0].map((time) =>
      clamp(this.xOf(time), -2, this.width + 2),
    );
    band.style.width = `${right - left}px`;
    const length = range && element("span", {}, format.duration(range.to - range.from));
    fill(band, right - left > 50 && length);
    fill(this.overlay, range && placed(band, left));
  }

  private ticks(): HTMLElement[] {
    const { from, to } = this.window;
    const step = roundStep(((to - from) * TICK_SPACING) / Math.max(this.width, TICK_SPACING));
    const inSeconds = to >= 1e9;
    const ticks = [];
    for (let time = Math.ceil(from / step) * step; this.xOf(time) < this.width - 36; time += step) {
      const text = inSeconds ? `${format.seconds(time)} s` : `${format.seconds(time * 1e3)} ms`;
      ticks.push(placed(element("span", "tick", text), this.xOf(time)));
      if (time + step === time) break;
    }
    return ticks;
  }

  /** One mark for the losses of each few pixels. */
  private losses(): HTMLElement[] {
    const marks = new Map<number, { count: number; throttledNs: number }>();
    for (const { timeNs, count, throttledNs } of lossesIn(this.app.profile, this.window)) {
      const x = Math.round(this.xOf(timeNs) / LOSS_SPACING) * LOSS_SPACING;
      const sum = marks.get(x) ?? { count: 0, throttledNs: 0 };
      marks.set(x, { count: sum.count + count, throttledNs: sum.throttledNs + throttledNs });
    }
    return Array.from(marks, ([x, { count, throttledNs }]) => {
      const throttled = throttledNs ? `, throttled for ${format.duration(throttledNs)}` : "";
      const title = `${format.plural(count, "sample")} lost${throttled}`;
      return placed(element("i", { class: "loss", role: "img", title }), x);
    });
  }
}
