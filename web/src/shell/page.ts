/** Puts the parts together, keeps them up to date, and answers the keys that work everywhere. */
import type { App, Part, View } from "../app";
import { FlameView } from "../flame/flame_view";
import type { ViewName } from "../state";
import { Timeline } from "../timeline/timeline";
import { ACTIONS, applyFilter } from "../ui/actions";
import { button, dispatchKey, element, fill, notice } from "../ui/dom";
import { Details } from "../views/details";
import { FunctionsView } from "../views/functions_view";
import { QualityView } from "../views/quality_view";
import { RootsView } from "../views/roots_view";
import { SamplesView } from "../views/samples_view";
import { SourceView } from "../views/source_view";
import { TreeView } from "../views/tree_view";
import { ChangeSummary } from "./change_summary";
import { Chips } from "./chips";
import { Header } from "./header";
import { helpDialog } from "./help";
import { SWITCHES, toggle, Toolbar, viewsOf } from "./toolbar";

const VIEW_CLASSES: Record<ViewName, new (app: App) => View> = {
  flame: FlameView,
  tree: TreeView,
  functions: FunctionsView,
  source: SourceView,
  samples: SamplesView,
  roots: RootsView,
  quality: QualityView,
};

export class Page {
  private readonly help = helpDialog();
  private readonly header: Header;
  private readonly timeline: Timeline | null;
  private readonly parts: Part[];
  private readonly stage = element("div", { id: "view", role: "tabpanel" });
  private readonly views: Partial<Record<ViewName, View>> = {};

  constructor(private readonly app: App) {
    this.header = new Header(app, {
      help: () => this.help.showModal(),
      leaveSearch: () => this.view()?.focus(),
    });
    this.timeline = app.isDiff ? null : new Timeline(app);
    const summary = app.changes ? new ChangeSummary(app, app.changes) : null;
    const above = [this.header, summary, this.timeline, new Toolbar(app), new Chips(app)].filter(
      (part) => part !== null,
    );
    const details = new Details(app);
    this.parts = [...above, details];
    const main = element("main", {}, this.stage, details.element);
    fill(document.body, ...above.map((part) => part.element), main, app.tooltip.element, this.help);

    app.store.onChange = () => this.update();
    app.prefersDark.addEventListener("change", () => this.update());
    document.addEventListener("keydown", (event) => this.onKey(event));
    this.update();
    this.view()?.focus();
  }

  private update(): void {
    document.documentElement.dataset.theme = this.app.theme;
    this.app.tooltip.hide();
    const hadKeyboard = this.stage.contains(document.activeElement);
    const view = this.view();
    const isNew = !view?.element.isConnected;
    if (isNew) this.stage.replaceChildren(view?.element ?? this.emptyNotice());
    for (const part of this.parts) part.update();
    view?.update();
    if (isNew && hadKeyboard) view?.focus();
  }

  /** Null when there is nothing for it to show. */
  private view(): View | null {
    const { app } = this;
    const name = viewsOf(app).includes(app.state.view) ? app.state.view : "flame";
    if (name !== "quality" && !app.analysis.selection().samples.length) return null;
    return (this.views[name] ??= new VIEW_CLASSES[name](app));
  }

  private emptyNotice(): HTMLElement {
    const { profile, state, store } = this.app;
    if (!profile.sampleTime.length) return notice("This profile has no samples");
    if (!state.range && !state.threads.length && !state.filters.length && !state.noIdle) {
      return notice("This event has no samples", "Choose another at the top of the page.");
    }
    return notice(
      "No sample matches the selection",
      "Widen the range, pick other threads, or remove a filter.",
      state.noIdle && "The idle threads are left out.",
      button("plain", () => store.clearSelection(), "Clear the selection"),
    );
  }

  private stepBack(): void {
    const { state, store } = this.app;
    if (state.selected) this.app.select(0);
    else if (state.zoom.length) store.go({ zoom: [] });
    else store.amend({ search: "" });
  }

  private onKey(event: KeyboardEvent): void {
    const { app } = this;
    const { target } = event;
    if (this.help.open || target instanceof HTMLInputElement) return;
    if (target instanceof HTMLSelectElement) return;
    const keys: Record<string, () => void> = {
      "/": () => this.header.search.select(),
      "?": () => this.help.showModal(),
      Escape: () => this.stepBack(),
      c: () => app.store.clearSelection(),
      d: () => this.header.switchTheme(),
      t: () => this.timeline?.focus(),
    };
    viewsOf(app).forEach((view, index) => {
      keys[index + 1] = () => {
        app.store.go({ view });
        this.view()?.focus();
      };
    });
    for (const { key, flag } of SWITCHES) keys[key] = () => toggle(app, flag);
    for (const { key, action } of ACTIONS) {
      keys[key] = () => applyFilter(app, action, "function");
      keys[key.toUpperCase()] = () => applyFilter(app, action, "module");
    }
    dispatchKey(event, keys);
  }
}
