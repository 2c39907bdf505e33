/** Who allocates, who holds the peak, and what is never freed: the table of `cairn heap`. */
import type { App, View } from "../app";
import { sumOf } from "../model/groups";
import {
  ALLOCATED_BYTES,
  findPeakNs,
  hasWholeHistory,
  heapSizes,
  LIVE_BYTES,
  PEAK_BYTES,
} from "../model/heap";
import {
  findSites,
  longestPeriod,
  marginOf,
  type SiteFigures,
  weighSites,
} from "../model/heap_sites";
import { Memo } from "../model/memo";
import { NO_ZOOM } from "../state";
import { column } from "../ui/columns";
import { functionLabel } from "../ui/describe";
import { button, caveat, type Child, element, fill } from "../ui/dom";
import * as format from "../ui/format";
import { Table, type TableColumn } from "../ui/table";
import { placeColumns } from "./cost_columns";

const TITLES = {
  [ALLOCATED_BYTES]: "Allocated",
  alloc_objects: "Blocks",
  [PEAK_BYTES]: "At the peak",
  [LIVE_BYTES]: "Not freed",
};

interface Measure {
  event: number;
  title: string;
  unit: string;
  hasMargins: boolean;
}

export class HeapView implements View {
  readonly element: HTMLElement;
  private readonly period: number;
  private readonly measures: Measure[];
  private readonly table: Table<number>;
  private readonly totals = element("div", { id: "heap-totals" });
  private readonly caption = caveat();
  private readonly figures = new Memo<Map<number, SiteFigures>>();
  private readonly rows = new Memo<number[]>();

  constructor(private readonly app: App) {
    const { profile } = app;
    this.period = longestPeriod(profile);
    this.measures = Object.entries(TITLES).flatMap(([name, title]) => {
      const event = profile.findEvent(name);
      if (event < 0) return [];
      const { unit } = profile.facts.events[event];
      return { event, title, unit, hasMargins: unit === "bytes" && this.period > 0 };
    });
    const figures = this.measures.map((measure) => this.columnOf(measure));
    const [module, file] = placeColumns(app, (fn: number) => fn);
    this.table = new Table<number>(app, {
      id: "sites",
      label: "Allocation sites",
      defaultSort: figures[0].id,
      columns: [
        ...figures,
        column("Site", "grow", (fn) => functionLabel(app, fn)),
        { ...module, style: `${module.style} roomy-only` },
        file,
      ],
      decorate: (row, fn) => row.setAttribute("aria-selected", `${fn === app.state.selected}`),
      onCursor: (fn) => app.select(fn),
      onOpen: (fn) => this.visit(this.measures[0], fn),
    });
    this.element = element("div", "view", this.totals, this.caption, this.table.element);
  }

  focus(): void {
    this.table.element.focus();
  }

  update(): void {
    const { analysis, state } = this.app;
    const rows = this.rows.get([analysis.selection(), this.table.sort], () =>
      this.table.sorted(this.sites()),
    );
    fill(this.totals, ...this.measures.map((measure) => this.total(measure)));
    fill(this.caption, this.remarks().filter(Boolean).join(" "));
    this.table.list.cursor = rows.indexOf(state.selected);
    this.table.show(rows);
  }

  private figuresOf({ event }: Measure): SiteFigures {
    const { profile, analysis } = this.app;
    const known = this.figures.get([analysis.selection()], () => new Map());
    const figures =
      known.get(event) ??
      weighSites(profile, findSites(profile, analysis.shape()), analysis.ofEvent(event));
    known.set(event, figures);
    return figures;
  }

  /** Those that have any cost. */
  private sites(): number[] {
    const all = this.measures.map((measure) => this.figuresOf(measure).weights);
    return [...all[0].keys()].filter((fn) => all.some((weights) => weights[fn]));
  }

  private margin({ hasMargins, unit }: Measure, variance: number): Child {
    const bytes = marginOf(variance, this.period);
    const attributes = { class: "margin", "data-value": bytes };
    return hasMargins && element("span", attributes, `± ${format.amount(bytes, unit)}`);
  }

  private total(measure: Measure): HTMLElement {
    const { weights, variances } = this.figuresOf(measure);
    const [weight, variance] = [weights, variances].map((values) => sumOf(values, (one) => one));
    return element(
      "span",
      {},
      element("span", "muted", measure.title),
      element("strong", {}, format.amount(weight, measure.unit)),
      weight > 0 && this.margin(measure, variance),
    );
  }

  private remarks(): (string | false)[] {
    const { profile, state } = this.app;
    const hasHistory = profile.columns.heapTime.length > 0;
    const isWhole = hasWholeHistory(profile);
    const peakNs = findPeakNs(heapSizes(profile, state.threads), isWhole ? state.range : null);
    return [
      this.period > 0 && "Estimates from a sample, with their 95% margins.",
      this.period < 0 && "As the file has them, with no known margin.",
      hasHistory && peakNs >= 0 && `The peak is at ${format.duration(peakNs)}.`,
      hasHistory && !isWhole && "This page was written for a selection, so it knows no other peak.",
      hasHistory &&
        state.range !== null &&
        "Not freed is what was allocated in the range, and is live at its end.",
    ];
  }

  private columnOf(measure: Measure): TableColumn<number> {
    const attributes = { class: "drill", tabindex: -1, title: "Show in the flame graph" };
    const value = (fn: number): number => this.figuresOf(measure).weights[fn];
    const cell = (fn: number): Child[] => [
      button(attributes, () => this.visit(measure, fn), format.amount(value(fn), measure.unit)),
      this.margin(measure, this.figuresOf(measure).variances[fn]),
    ];
    const style = measure.hasMargins ? "figure estimate" : "figure amount";
    return { ...column(measure.title, style, (fn: number) => (value(fn) ? cell(fn) : [])), value };
  }

  private visit({ event }: Measure, selected: number): void {
    this.app.store.go({ ...NO_ZOOM, event, selected, view: "flame" });
  }
}
