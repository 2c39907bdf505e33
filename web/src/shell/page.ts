/** Puts the parts together, keeps them up to date, and answers the keys that work everywhere. */
import type { App, Part, View } from "../app";
import { FlameView } from "../flame/flame_view";
import { NO_ZOOM, type ViewName } from "../state";
import { Timeline } from "../timeline/timeline";
import { ACTIONS, applyFilter } from "../ui/actions";
import {
  button,
  dispatchKey,
  element,
  fill,
  guardDoubleClicks,
  notice,
  saveScroll,
} from "../ui/dom";
import { Details } from "../views/details";
import { FunctionsView } from "../views/functions_view";
import { HeapView } from "../views/heap_view";
import { LabelsView } from "../views/labels_view";
import { QualityView } from "../views/quality_view";
import { RootsView } from "../views/roots_view";
import { SamplesView } from "../views/samples_view";
import { SourceView } from "../views/source_view";
import { SpansView } from "../views/spans_view";
import { TasksView } from "../views/tasks_view";
import { TreeView } from "../views/tree_view";
import { WaitsView } from "../views/waits_view";
import { ChangeSummary } from "./change_summary";
import { Chips } from "./chips";
import { Header } from "./header";
import { helpDialog } from "./help";
import { SearchBox } from "./search_box";
import { offeredSwitches, toggle, Toolbar } from "./toolbar";

const VIEW_CLASSES: Record<ViewName, new (app: App) => View> = {
  flame: FlameView,
  tree: TreeView,
  functions: FunctionsView,
  source: SourceView,
  samples: SamplesView,
  roots: RootsView,
  waits: WaitsView,
  spans: SpansView,
  labels: LabelsView,
  heap: HeapView,
  tasks: TasksView,
  quality: QualityView,
};

/** These have something to show even when no sample is selected. */
const SELF_SUFFICIENT: ViewName[] = ["spans", "heap", "tasks", "quality"];

/** These list single rows, which a page of sums lacks. Each is named for its command. */
const OF_SINGLE_ROWS: ViewName[] = ["waits", "spans"];

export class Page {
  private readonly help = helpDialog();
  private readonly search: SearchBox;
  private readonly header: Header;
  private readonly chips: Chips;
  private readonly timeline: Timeline | null;
  private readonly parts: Part[];
  private readonly stage = element("div", { id: "view", role: "tabpanel" });
  private readonly views: Partial<Record<ViewName, View>> = {};
  /** For each view that has left the stage, what scrolls it back to where it was. */
  private readonly scrolls = new WeakMap<Element, () => void>();

  constructor(private readonly app: App) {
    this.search = new SearchBox(app, {
      focus: () => this.view()?.focus(),
      reveal: (path) => this.view()?.reveal?.(path),
    });
    this.header = new Header(app, this.search, () => this.help.showModal());
    this.chips = new Chips(app);
    this.timeline = app.isDiff ? null : new Timeline(app);
    const summary = app.changes ? new ChangeSummary(app, app.changes) : null;
    const above = [this.header, summary, this.timeline, new Toolbar(app), this.chips].filter(
      (part) => part !== null,
    );
    const details = new Details(app);
    this.parts = [...above, this.search, details];
    const main = element("main", {}, this.stage, details.element);
    fill(document.body, ...above.map((part) => part.element), main, app.tooltip.element, this.help);

    app.store.onChange = () => this.update();
    app.prefersDark.addEventListener("change", () => this.update());
    const keys = this.keys();
    document.addEventListener("keydown", (event) => {
      if (!this.help.open && event.target !== this.search.input) dispatchKey(event, keys);
    });
    guardDoubleClicks();
    this.update();
    this.view()?.focus();
  }

  private update(): void {
    document.documentElement.dataset.theme = this.app.theme;
    document.body.dataset.view = this.app.view;
    this.app.tooltip.hide();
    const focused = document.activeElement;
    const view = this.view();
    if (!view?.element.isConnected) this.putOnStage(view?.element ?? this.emptyNotice());
    for (const part of this.parts) part.update();
    view?.update();
    const isLost = document.activeElement === document.body || focused?.closest("[hidden]");
    if (isLost && focused !== document.body) view?.focus();
  }

  private putOnStage(next: HTMLElement): void {
    const last = this.stage.firstElementChild;
    if (last) this.scrolls.set(last, saveScroll(last));
    this.stage.replaceChildren(next);
    this.scrolls.get(next)?.();
  }

  /** Null when there is nothing for it to show. */
  private view(): View | null {
    const { app } = this;
    const name = app.view;
    if (this.lacksRows()) return null;
    if (!SELF_SUFFICIENT.includes(name) && !app.analysis.selection().samples.length) return null;
    return (this.views[name] ??= new VIEW_CLASSES[name](app));
  }

  private lacksRows(): boolean {
    return OF_SINGLE_ROWS.includes(this.app.view) && this.app.profile.isCoarse();
  }

  private emptyNotice(): HTMLElement {
    const { profile, state, store, view } = this.app;
    if (this.lacksRows()) {
      return notice(
        `This page has no single ${view}`,
        "The profile has so many rows that neighbouring ones were added up.",
        `Run cairn ${view}, or write the page of a shorter time with --from and --to.`,
      );
    }
    if (!profile.sampleTime.length) return notice("This profile has no samples");
    if (!this.chips.all().length && !state.noIdle) {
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
    else if (state.zoom.length || state.callees) store.go(NO_ZOOM);
    else store.amend({ search: "" });
  }

  private keys(): Record<string, () => void> {
    const { app } = this;
    const keys: Record<string, () => void> = {
      "/": () => this.search.input.select(),
      g: () => this.search.step(1),
      G: () => this.search.step(-1),
      "?": () => this.help.showModal(),
      Escape: () => this.stepBack(),
      c: () => app.store.clearSelection(),
      d: () => this.header.switchTheme(),
      t: () => this.timeline?.focus(),
    };
    app.views.forEach((view, index) => {
      keys[index + 1] = () => {
        app.show(view);
        this.view()?.focus();
      };
    });
    for (const { key, flag } of offeredSwitches(app)) keys[key] = () => toggle(app, flag);
    for (const { key, action } of ACTIONS) {
      keys[key] = () => applyFilter(app, action, "function");
      keys[key.toUpperCase()] = () => applyFilter(app, action, "module");
    }
    return keys;
  }
}
