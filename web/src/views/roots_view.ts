/** Each event loop, and the handlers under it. */
import type { App, View } from "../app";
import { Memo } from "../model/memo";
import { type PumpCost, type RootCost, RootWeigher } from "../model/roots";
import { NO_ZOOM } from "../state";
import { meter } from "../ui/describe";
import { button, element, fill, notice } from "../ui/dom";
import * as format from "../ui/format";

const MOST_HOT = 3;

export class RootsView implements View {
  readonly element = element("div", { class: "view page", id: "roots", tabindex: 0 });
  private readonly pumps = new Memo<PumpCost[]>();

  constructor(private readonly app: App) {}

  focus(): void {
    this.element.focus();
  }

  update(): void {
    const { profile, analysis } = this.app;
    const selection = analysis.selection();
    const pumps = this.pumps.get([selection], () =>
      new RootWeigher(profile, analysis.shape(), selection).loops(analysis.loops()),
    );
    const nothing = !pumps.length && notice("No event loop ran in this selection");
    fill(this.element, ...pumps.map((pump) => this.card(pump)), nothing);
  }

  private card({ pump, weight, roots }: PumpCost): HTMLElement | null {
    const { app } = this;
    const threads = format.plural(pump.threads.length, "thread");
    const isInner = !pump.threads.length;
    const kind = isInner ? "dispatches further" : `event loop of ${threads}`;
    const about = `${kind} · ${app.share(weight)} of the selection`;
    const rows = roots
      .filter(({ count, isShown }) => count && isShown)
      .flatMap((root) => [this.row(root, weight), root.inner ? this.card(root.inner) : null]);
    if (isInner && !rows.length) return null;
    return element(
      "section",
      isInner ? "card inner" : "card",
      element("h2", {}, app.label(pump.function), element("span", "muted", about)),
      ...rows,
    );
  }

  private row({ address, fn, via, weight, count, hot }: RootCost, whole: number): HTMLElement {
    const { app } = this;
    const hottest = hot.slice(0, MOST_HOT).map((spot) => {
      const name = (spot.isBlocked ? "blocked in " : "") + app.label(spot.fn);
      return `${name} ${format.share(spot.weight, weight)}`;
    });
    const showAlone = (): void =>
      app.store.go({ ...NO_ZOOM, handler: address, view: "flame", selected: fn });
    return button(
      { class: "finding root", title: "Show only this handler", "data-value": count },
      showAlone,
      element(
        "span",
        "name",
        element("strong", {}, app.label(fn)),
        via > 0 && via !== fn && element("span", "muted", ` via ${app.label(via)}`),
      ),
      element("span", "figure", format.share(weight, whole)),
      meter(weight, whole),
      element("span", "figure muted", app.amount(weight)),
      element("span", "hottest", hottest.join(" · ")),
    );
  }
}
