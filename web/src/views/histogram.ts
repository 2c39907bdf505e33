/** How long spans took. A click on a bar chooses it and all slower ones; a drag, a few. */
import { type Bucket, isChosen } from "../model/spans";
import type { SpanChoice } from "../state";
import { button, element, fill } from "../ui/dom";
import * as format from "../ui/format";

export class Histogram {
  readonly element = element("div", { id: "histogram", role: "group", "aria-label": "Latency" });
  /** The bar on which the pointer went down. */
  private pressed: Bucket | undefined;

  /** 0 is no limit. */
  constructor(private readonly choose: (overNs: number, upToNs: number) => void) {
    window.addEventListener("pointerup", () => (this.pressed = undefined));
  }

  /** Heights are logarithmic, or the few slow ones would not be seen. */
  show(buckets: Bucket[], choice: SpanChoice | null): void {
    const most = Math.max(...buckets.map(({ count }) => count));
    fill(this.element, ...buckets.map((bucket) => this.bar(bucket, most, choice)));
  }

  private bar(bucket: Bucket, most: number, choice: SpanChoice | null): HTMLElement {
    const { overNs, upToNs, count } = bucket;
    const [over, upTo] = [overNs, upToNs].map(format.roundDuration);
    const title = `${format.plural(count, "span")} of over ${over}, up to ${upTo}`;
    const filled = element("i", {}, element("span", {}, count > 0 && format.number(count)));
    filled.style.height = `${(100 * Math.log1p(count)) / Math.log1p(most)}%`;
    const isPressed = choice !== null && isChosen(choice, upToNs);
    const made = button(
      {
        title,
        "aria-label": title,
        "aria-pressed": isPressed,
        "data-value": count,
        "data-over": overNs,
      },
      () => this.choose(overNs, 0),
      filled,
      element("span", "edge", over),
    );
    made.addEventListener("pointerdown", () => (this.pressed = bucket));
    made.addEventListener("pointerup", () => {
      const { pressed: other } = this;
      if (!other || other === bucket) return;
      this.choose(Math.min(other.overNs, overNs), Math.max(other.upToNs, upToNs));
    });
    return made;
  }
}
