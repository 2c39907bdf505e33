/** The line of a differential page that has the verdict on the whole, and explains the marks. */
import type { App, Part } from "../app";
import type { Changes } from "../model/change";
import { element, fill } from "../ui/dom";
import * as format from "../ui/format";
import { changeText, growthText, markOf, MEANINGS, percentText } from "../ui/verdicts";

export class ChangeSummary implements Part {
  readonly element = element("div", { id: "changes" });

  constructor(
    private readonly app: App,
    private readonly changes: Changes,
  ) {}

  update(): void {
    const { drift, runs, significant, knowsNoise } = this.changes.facts;
    const note = (text: string): HTMLElement => element("span", "muted", text);
    const key = (is: keyof typeof MEANINGS, more = ""): HTMLElement => {
      const marks = new Set([1, -1].map((strength) => markOf({ is, strength })));
      return note(`${[...marks].join("")} ${MEANINGS[is]}${more}`);
    };
    const drifts = Math.abs(drift - 1) >= 0.0005;
    fill(
      this.element,
      element("strong", {}, this.describeWhole()),
      runs[0] + runs[1] > 2 &&
        note(`Means of ${runs[0]} old and ${format.plural(runs[1], "new run")}`),
      !knowsNoise && note("Noise is unknown: the files have no counts of samples"),
      element("span", "spacer"),
      key("beyond", drifts ? `, above or below a drift of ${percentText(drift - 1, 1)}` : ""),
      significant && drifts && key("along"),
      key("noise"),
      this.changes.isFiltered() && key("unjudged", ": give the filter to cairn diff"),
    );
  }

  /** In the words of the command. */
  private describeWhole(): string {
    const { margin, significant, knowsNoise, runs } = this.changes.facts;
    const whole = this.changes.whole();
    const bound = (side: number): string => {
      const change = whole.weight - whole.oldWeight + side * (margin ?? 0);
      return percentText(Math.max(change, -Math.abs(whole.oldWeight)), whole.oldWeight);
    };
    const interval = margin !== undefined ? `; ${bound(-1)} to ${bound(1)}` : "";
    const noise = runs[0] + runs[1] > 2 ? "noise" : "sampling noise";
    const verdict = knowsNoise ? `, ${significant ? "beyond" : "within"} ${noise}` : "";
    const growth = whole.oldWeight ? ` (${growthText(whole)}${interval})` : "";
    return `All ${changeText(this.app, whole)}${growth}${verdict}`;
  }
}
