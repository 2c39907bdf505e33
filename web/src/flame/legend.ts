/** The line under the flame graph: what the colours mean, and the way out of a zoom. */
import type { App, Part } from "../app";
import { ORIGIN, ORIGIN_NAMES } from "../data/profile";
import { legendEntry } from "../ui/describe";
import { button, type Child, element, fill } from "../ui/dom";

export class Legend implements Part {
  readonly element = element("div", "legend footer");
  private readonly origins: number[];
  private readonly hasInlined: boolean;

  constructor(private readonly app: App) {
    const { functionOrigin, columns } = app.profile;
    const all = [ORIGIN.managed, ORIGIN.own, ORIGIN.library, ORIGIN.kernel, ORIGIN.jit];
    this.origins = all.filter((origin) => functionOrigin.includes(origin));
    this.hasInlined = columns.frameInlined.includes(1);
  }

  update(): void {
    const { state, store } = this.app;
    const inlined = element("span", "entry", element("i", "swatch notched"), "Inlined");
    fill(
      this.element,
      ...this.colours(),
      this.hasInlined && !state.noInline && inlined,
      element("span", "spacer"),
      state.zoom.length
        ? button({ class: "link" }, () => store.go({ zoom: [] }), "Reset zoom")
        : element("span", "wide-only", "Click to select, double-click to zoom"),
    );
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
