/** Each event loop, and the handlers under it. */
import type { App, View } from "../app";
import { LoopPaths } from "../model/loop_paths";
import { Memo } from "../model/memo";
import { spellFunction } from "../model/pattern";
import { type PumpCost, type RootCost, weighLoops } from "../model/roots";
import { meter } from "../ui/describe";
import { button, element, fill, notice } from "../ui/dom";
import * as format from "../ui/format";

const MOST_HOT = 3;

export class RootsView implements View {
  readonly element = element("div", { class: "view page", id: "roots", tabindex: 0 });
  private readonly pumps = new Memo<PumpCost[]>();
  private loops?: LoopPaths[];

  constructor(private readonly app: App) {}

  focus(): void {
    this.element.focus();
  }

  update(): void {
    const { profile, analysis } = this.app;
    const selection = analysis.selection();
    const loops = (this.loops ??= (profile.facts.pumps ?? []).map(
      (pump) => new LoopPaths(profile, pump),
    ));
    const pumps = this.pumps.get([selection], () => weighLoops(loops, selection));
    fill(this.element, ...pumps.map((pump) => this.card(pump)), !pumps.length && this.nothing());
  }

  private nothing(): HTMLElement {
    if (this.app.profile.facts.pumps?.length) return notice("No event loop ran in this selection");
    const words = "Roots are the handlers that a server's loop calls in turn.";
    return notice("No event loop was found", words);
  }

  private card({ pump, weight, roots }: PumpCost): HTMLElement {
    const { app } = this;
    const threads = format.plural(pump.threads.length, "thread");
    const isInner = !pump.threads.length;
    const kind = isInner ? "dispatches further" : `event loop of ${threads}`;
    const about = `${kind} · ${app.share(weight)} of the selection`;
    const rows = roots
      .filter(({ count }) => count)
      .flatMap((root) => [
        this.row(root, weight),
        root.inner?.weight ? this.card(root.inner) : null,
      ]);
    return element(
      "section",
      isInner ? "card inner" : "card",
      element("h2", {}, app.label(pump.function), element("span", "muted", about)),
      ...rows,
    );
  }

  private row({ fn, via, weight, count, self }: RootCost, whole: number): HTMLElement {
    const { app } = this;
    const hottest = [...self]
      .sort(([, a], [, b]) => b - a)
      .slice(0, MOST_HOT)
      .map(([hot, cost]) => `${app.label(hot)} ${format.share(cost, weight)}`);
    const showAlone = (): void => {
      const name = spellFunction(app.profile, fn);
      app.store.addFilter(
        { action: "focus", of: "function", name },
        { view: "flame", selected: fn },
      );
    };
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
