/** The tabs of the views, and the switches that reshape the stacks. */
import type { App, Part } from "../app";
import { CODE, STATE } from "../data/schema";
import { isDoubtful } from "../model/quality";
import { type Flag, NO_ZOOM, type ViewName } from "../state";
import { button, dispatchKey, element } from "../ui/dom";

const TITLES: Record<ViewName, string> = {
  flame: "Flame graph",
  tree: "Call tree",
  functions: "Functions",
  source: "Source",
  samples: "Samples",
  roots: "Roots",
  waits: "Waits",
  spans: "Spans",
  labels: "Labels",
  heap: "Heap",
  tasks: "Tasks",
  quality: "Quality",
};

export interface Switch {
  flag: Flag;
  title: string;
  key: string;
  help: string;
  /** The views that it matters to; without this, all. */
  views?: ViewName[];
}

const TREES: ViewName[] = ["flame", "tree"];
export const SWITCHES: Switch[] = [
  { flag: "icicle", title: "Icicle", key: "u", help: "Put the root at the top", views: ["flame"] },
  {
    flag: "invert",
    title: "Invert",
    key: "i",
    help: "Start from the innermost frames",
    views: TREES,
  },
  { flag: "fold", title: "Fold recursion", key: "r", help: "Fold recursion", views: TREES },
  { flag: "noInline", title: "No inlined", key: "n", help: "Leave out inlined frames" },
  { flag: "noKernel", title: "No kernel", key: "k", help: "Leave out kernel frames" },
  { flag: "noNative", title: "No native", key: "m", help: "Keep only managed frames" },
  {
    flag: "noIdle",
    title: "No idle threads",
    key: "w",
    help: "Leave out threads that hardly ran, and lightly used workers' waits for work",
  },
];

export function toggle(app: App, flag: Flag): void {
  const change = { [flag]: !app.state[flag] };
  if (flag === "invert") app.store.go({ ...change, ...NO_ZOOM });
  else if (flag === "icicle" || flag === "noIdle") app.store.go(change);
  else app.reshape(change);
}

/** A switch is offered only if it would change something. */
export function offeredSwitches({ profile, isDiff }: App): Switch[] {
  const { frameInlined, frameKind, sampleState, labelsSayIdle } = profile.columns;
  const matters: Partial<Record<Flag, boolean>> = {
    noInline: frameInlined.includes(1),
    noKernel: frameKind.includes(CODE.kernel),
    noNative: frameKind.includes(CODE.managed) || frameKind.includes(CODE.jit),
    noIdle: !isDiff && (sampleState.includes(STATE.blocked) || labelsSayIdle.includes(1)),
  };
  return SWITCHES.filter(({ flag }) => matters[flag] ?? true);
}

export class Toolbar implements Part {
  readonly element: HTMLElement;
  private readonly tabs = new Map<ViewName, HTMLElement>();
  private readonly switches = new Map<Switch, HTMLElement>();

  constructor(private readonly app: App) {
    for (const view of app.views) {
      const attributes = { role: "tab", "aria-controls": "view" };
      this.tabs.set(
        view,
        button(attributes, () => app.show(view), TITLES[view]),
      );
    }
    const quality = this.tabs.get("quality");
    if (quality && isDoubtful(app.profile)) {
      quality.className = "warning";
      quality.title = "Some stacks are cut short, or some samples were lost";
    }
    for (const one of offeredSwitches(app)) {
      const title = `${one.help} (${one.key.toUpperCase()})`;
      this.switches.set(
        one,
        button({ title }, () => toggle(app, one.flag), one.title),
      );
    }
    const tabs = element("div", { role: "tablist", "aria-label": "Views" }, ...this.tabs.values());
    tabs.addEventListener("keydown", (event) =>
      dispatchKey(event, { ArrowLeft: () => this.step(-1), ArrowRight: () => this.step(1) }),
    );
    this.element = element("nav", {}, tabs, element("div", "switches", ...this.switches.values()));
  }

  update(): void {
    const { state, view: shown } = this.app;
    for (const [view, tab] of this.tabs) {
      tab.setAttribute("aria-selected", `${view === shown}`);
      tab.tabIndex = view === shown ? 0 : -1;
    }
    for (const [{ flag, views }, made] of this.switches) {
      made.setAttribute("aria-pressed", `${state[flag]}`);
      made.hidden = views !== undefined && !views.includes(shown);
    }
  }

  private step(offset: number): void {
    const views = [...this.tabs.keys()];
    const view = views[(views.indexOf(this.app.view) + offset + views.length) % views.length];
    this.app.show(view);
    this.tabs.get(view)?.focus();
  }
}
