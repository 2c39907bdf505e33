/** The line under the flame graph: what the colours mean, and the way out of a zoom. */
import type { App } from "../app";
import { ORIGIN, ORIGIN_NAMES } from "../data/profile";
import type { CallNode } from "../model/call_node";
import { NO_ZOOM } from "../state";
import { legendEntry } from "../ui/describe";
import { button, type Child, element, fill } from "../ui/dom";
import { Filler } from "./layout";
import { labelOf } from "./paint";

export class Legend {
  readonly element = element("div", "legend footer");
  private readonly rows = element("span", { id: "rows-in-sight" });
  private readonly origins: number[];
  private readonly hasInlined: boolean;

  constructor(private readonly app: App) {
    const { functionOrigin, columns } = app.profile;
    const all = [ORIGIN.managed, ORIGIN.own, ORIGIN.library, ORIGIN.kernel, ORIGIN.jit];
    this.origins = all.filter((origin) => functionOrigin.includes(origin));
    this.hasInlined = columns.frameInlined.includes(1);
  }

  update(zoomed: CallNode): void {
    const { state, store } = this.app;
    const inlined = element("span", "entry", element("i", "swatch notched"), "Inlined");
    fill(
      this.element,
      ...this.colours(),
      this.hasInlined && !state.noInline && inlined,
      element("span", "spacer"),
      this.rows,
      zoomed instanceof Filler && element("span", {}, `Only ${labelOf(this.app, zoomed)}`),
      state.zoom.length || state.callees
        ? button({ class: "link" }, () => store.go(NO_ZOOM), "Reset zoom")
        : element("span", "wide-only", "Click to select, double-click to zoom"),
    );
  }

  /** Says so when the graph is deeper than the window, and when it is scrolled past a match. */
  showRows(first: number, end: number, count: number, isPastMatch: boolean): void {
    const match = isPastMatch && element("strong", "", ", past a match");
    this.rows.hidden = end - first === count;
    fill(this.rows, `Rows ${first + 1} to ${end} of ${count}`, match);
  }

  private colours(): Child[] {
    const { palette, isDiff } = this.app;
    if (!isDiff) {
      return this.origins.map((origin) =>
        legendEntry(palette.origin(origin), ORIGIN_NAMES[origin]),
      );
    }
    return [
      legendEntry(palette.change(1), "More"),
      legendEntry(palette.change(-1), "Less"),
      legendEntry(palette.change(0), "No clear change, or not judged"),
    ];
  }
}
