/** The panel beside the views: the selected function's callers and callees, or the hottest ones. */
import type { App, Part } from "../app";
import { ORIGIN } from "../data/profile";
import type { Cost, Costs } from "../model/costs";
import { Memo } from "../model/memo";
import type { Filter, ViewName } from "../state";
import { ACTIONS, applyFilter } from "../ui/actions";
import { describeCost, describeFunction, functionLabel, meter } from "../ui/describe";
import { button, type Child, element, fill } from "../ui/dom";
import * as format from "../ui/format";
import { changeFigure } from "../ui/verdicts";

const FIRST_NEIGHBOURS = 8;
const FIRST_HOTTEST = 20;
const MORE = 100;

export class Details implements Part {
  readonly element = element("aside", { id: "details", "aria-label": "Details" });
  private readonly hottest = new Memo<number[]>();
  /** By list: how many more rows the reader has asked for, since selecting `shownFor`. */
  private readonly extra = new Map<string, number>();
  private shownFor = 0;

  constructor(private readonly app: App) {}

  update(): void {
    const { selected } = this.app.state;
    if (selected !== this.shownFor) {
      this.extra.clear();
      this.element.scrollTop = 0;
    }
    this.shownFor = selected;
    fill(this.element, ...(selected ? this.ofFunction(selected) : [this.overview()]));
  }

  private overview(): HTMLElement {
    const { analysis, isDiff, changes } = this.app;
    const { self } = analysis.functions();
    const change = (fn: number): number => Math.abs(self.weight[fn] - self.at(fn).oldWeight);
    const isMarked = (fn: number): boolean => changes?.of(fn, "self", self.at(fn)).is === "beyond";
    const markedFirst = (all: number[]): number[] => [
      ...all.filter(isMarked),
      ...all.filter((fn) => !isMarked(fn)),
    ];
    const ranked = this.hottest.get([self], () =>
      isDiff
        ? markedFirst(
            self
              .ranked()
              .filter(change)
              .sort((a, b) => change(b) - change(a)),
          )
        : self.ranked(),
    );
    const title = isDiff ? "Largest changes" : "Hottest functions";
    return this.list("hottest", [title, "self"], self, ranked, FIRST_HOTTEST);
  }

  private ofFunction(fn: number): Child[] {
    const { app } = this;
    const { self, total } = app.analysis.functions();
    const { callers, callees } = app.analysis.neighbours(fn);
    const close = { class: "icon close", "aria-label": "Deselect", title: "Deselect (Esc)" };
    const link = (view: ViewName, text: string): HTMLElement =>
      button("link", () => app.store.go({ view }), text);
    const isCode = app.profile.functionOrigin[fn] !== ORIGIN.marker;
    const { count, oldCount } = total.at(fn);
    return [
      element(
        "section",
        "summary",
        button(close, () => app.select(0), "×"),
        ...describeFunction(app, fn),
        describeCost(app, fn, { self: self.at(fn), total: total.at(fn) }),
        this.actions("function"),
        app.profile.module(fn).name !== "" && this.actions("module"),
        element(
          "div",
          "links",
          app.views.includes("source") && isCode && link("source", "Source lines"),
          link("samples", format.plural(count + oldCount, "sample")),
        ),
      ),
      this.list("callers", ["Callers", "total"], callers, callers.ranked(), FIRST_NEIGHBOURS),
      this.list("callees", ["Callees", "total"], callees, callees.ranked(), FIRST_NEIGHBOURS),
    ];
  }

  private actions(of: Filter["of"]): HTMLElement {
    const buttons = ACTIONS.map(({ action, title, key, help }) => {
      const attributes = {
        "aria-label": `${title} ${of}`,
        title: `${help} this ${of} (${of === "module" ? "Shift+" : ""}${key.toUpperCase()})`,
      };
      return button(attributes, () => applyFilter(this.app, action, of), title);
    });
    const label = element("span", "muted", of === "module" ? "Module" : "Function");
    return element("div", "actions", label, element("div", "segments", ...buttons));
  }

  private list(
    id: string,
    [title, kind]: [string, "self" | "total"],
    costs: Costs,
    ranked: number[],
    first: number,
  ): HTMLElement {
    const extra = this.extra.get(id) ?? 0;
    const rest = ranked.length - first - extra;
    const showMore = (): void => {
      this.extra.set(id, extra + MORE);
      this.update();
    };
    const { selected } = this.app.state;
    const full = selected
      ? this.app.analysis.functions().total.size[selected]
      : costs.size[ranked[0]];
    return element(
      "section",
      { id },
      element("h2", {}, title, element("span", "muted", kind)),
      ...ranked.slice(0, first + extra).map((fn) => this.entry(fn, kind, costs.at(fn), full)),
      !ranked.length && element("p", "muted", "None"),
      rest > 0 && button("link more", showMore, `${format.number(rest)} more`),
    );
  }

  private entry(fn: number, kind: "self" | "total", cost: Cost, full: number): HTMLElement {
    const { app } = this;
    return button(
      { class: "function", "data-value": cost.weight },
      () => app.store.go({ selected: fn }),
      ...functionLabel(app, fn),
      element(
        "span",
        "figure",
        app.isDiff ? changeFigure(app, fn, kind, cost) : app.share(cost.weight),
      ),
      !app.isDiff && meter(cost.size, full),
    );
  }
}
