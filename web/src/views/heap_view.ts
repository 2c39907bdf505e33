/** Who allocates, who holds the peak, and what is never freed: the table of `cairn heap`. */
import type { App, View } from "../app";
import { gather } from "../model/forest";
import { isHeapSampled, LIVE_BYTES } from "../model/heap";
import { findSites } from "../model/heap_sites";
import { Memo } from "../model/memo";
import { NO_ZOOM } from "../state";
import { column, figureColumn } from "../ui/columns";
import { functionLabel } from "../ui/describe";
import { button, element, fill } from "../ui/dom";
import * as format from "../ui/format";
import { Table, type TableColumn } from "../ui/table";
import { placeColumns } from "./functions_view";

const PEAK = "peak_space";
const ESTIMATES = "These are estimates from a sample of the allocations. cairn heap gives margins.";
const TITLES = {
  alloc_space: "Allocated",
  alloc_objects: "Blocks",
  [PEAK]: "At the peak",
  [LIVE_BYTES]: "Not freed",
};

interface Measure {
  event: number;
  title: string;
  unit: string;
  /** By site. */
  weights: Float64Array;
}

export class HeapView implements View {
  readonly element: HTMLElement;
  private readonly measures: Measure[];
  private readonly table: Table<number>;
  private readonly caption = element("p", { class: "caveat", id: "heap-totals" });
  private readonly sites = new Memo<number[]>();
  private readonly rows = new Memo<number[]>();

  constructor(private readonly app: App) {
    const { profile } = app;
    this.measures = Object.entries(TITLES).flatMap(([name, title]) => {
      const event = profile.findEvent(name);
      if (event < 0) return [];
      return { event, title, unit: profile.facts.events[event].unit, weights: new Float64Array() };
    });
    const figures = this.measures.map((measure) => this.columnOf(measure));
    this.table = new Table<number>(app, {
      id: "sites",
      label: "Allocation sites",
      defaultSort: figures[0].id,
      columns: [
        ...figures,
        column("Site", "grow", (fn) => functionLabel(app, fn)),
        ...placeColumns(app, (fn: number) => fn),
      ],
      decorate: (row, fn) => row.setAttribute("aria-selected", `${fn === app.state.selected}`),
      onCursor: (fn) => app.select(fn),
      onOpen: (fn) => this.visit(this.measures[0], fn),
    });
    const caveat = isHeapSampled(profile) && element("p", "caveat", ESTIMATES);
    this.element = element("div", "view", this.caption, caveat, this.table.list.element);
  }

  focus(): void {
    this.table.list.element.focus();
  }

  update(): void {
    const { analysis, state } = this.app;
    const sites = this.sites.get([analysis.selection()], () => this.weigh());
    const rows = this.rows.get([this.table.sort, sites], () => this.table.sorted(sites));
    const totals = this.measures.map(({ title, unit, weights }) => {
      const whole = weights.reduce((a, b) => a + b);
      return `${title}: ${format.amount(whole, unit)}`;
    });
    const isPart = state.range !== null || state.threads.length > 0;
    const hasPeak = this.app.profile.findEvent(PEAK) >= 0;
    fill(
      this.caption,
      totals.join("  ·  "),
      isPart && hasPeak && ". The peak is the whole recording's.",
    );
    this.table.list.cursor = rows.indexOf(state.selected);
    this.table.show(rows);
  }

  /** Fills the measures, and gives the sites that have any cost. */
  private weigh(): number[] {
    const { profile, analysis, state } = this.app;
    const sites = findSites(profile, analysis.shape());
    for (const measure of this.measures) {
      const { byStack } = analysis.ofEvent(
        measure.event,
        this.isPeak(measure) ? null : state.range,
      );
      measure.weights = gather(byStack.weight, sites, profile.functionCount);
    }
    return [...new Set(sites)].filter((fn) => this.measures.some(({ weights }) => weights[fn]));
  }

  private isPeak({ event }: Measure): boolean {
    return event === this.app.profile.findEvent(PEAK);
  }

  private columnOf(measure: Measure): TableColumn<number> {
    const spell = (weight: number): string => format.amount(weight, measure.unit);
    const attributes = { class: "drill", tabindex: -1, title: "Show in the flame graph" };
    return {
      ...figureColumn(measure.title, (fn: number) => measure.weights[fn], spell),
      cell: (fn) => [
        measure.weights[fn] !== 0 &&
          button(attributes, () => this.visit(measure, fn), spell(measure.weights[fn])),
      ],
    };
  }

  private visit(measure: Measure, selected: number): void {
    const range = this.isPeak(measure) ? null : this.app.state.range;
    this.app.store.go({ ...NO_ZOOM, event: measure.event, range, selected, view: "flame" });
  }
}
