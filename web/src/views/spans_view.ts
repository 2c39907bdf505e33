/** The count and latency of each span. Choosing some narrows every other view to their samples. */
import type { App, View } from "../app";
import { KEY } from "../data/schema";
import { Memo } from "../model/memo";
import { histogramOf, isChosen, onThreads, type SpanSummary, summarize } from "../model/spans";
import { ALL_TIME, dropsSamples, NO_ZOOM, type SpanChoice } from "../state";
import { column, figureColumn, momentColumn, textColumn } from "../ui/columns";
import { button, caveat, element, fill, notice } from "../ui/dom";
import * as format from "../ui/format";
import { Table } from "../ui/table";
import { Histogram } from "./histogram";

const HINT =
  "Click a bar to keep the samples of spans that slow or slower, or drag over some. " +
  "Heights are logarithmic.";
const UNFILTERED = "A span has no stack, so Focus, Exclude and a handler do not narrow this view.";
const MOST_NAMES_IN_SIGHT = 4;
const MOST_SINGLES = 10_000;

export class SpansView implements View {
  readonly element = element("div", "view");
  private readonly names: Table<SpanSummary>;
  private readonly histogram = new Histogram((overNs, upToNs) => this.choose(overNs, upToNs));
  private readonly singles: Table<number>;
  private readonly parts: HTMLElement;
  private readonly empty = notice("No span began in this range, on these threads");
  private readonly unfiltered = caveat(UNFILTERED);
  private readonly summaries = new Memo<SpanSummary[]>();
  private readonly longest = new Memo<number[]>();

  constructor(private readonly app: App) {
    const { profile } = app;
    const { sampleDuration, sampleThread, sampleCount } = profile.columns;
    this.names = new Table<SpanSummary>(app, {
      id: "spans",
      label: "Spans by name",
      marksCursor: true,
      columns: [
        figureColumn("Count", ({ count }) => count, format.number),
        figureColumn("Total", ({ weight }) => weight, format.duration),
        figureColumn("Median", ({ medianNs }) => medianNs, format.duration),
        figureColumn("99th", ({ p99Ns }) => p99Ns, format.duration),
        figureColumn(
          "Longest",
          ({ rows }) => (rows.length ? sampleDuration[rows[0]] : 0),
          format.duration,
        ),
        column("Span", "grow", ({ name, unfinished }) => [
          element("span", "name", name),
          unfinished > 0 && element("span", "tag", `${format.number(unfinished)} not seen to end`),
        ]),
      ],
      onCursor: () => this.showCurrent(),
      onOpen: () => this.choose(0, 0),
    });
    this.singles = new Table<number>(app, {
      id: "single-spans",
      label: "The longest spans",
      marksCursor: true,
      columns: [
        figureColumn("Length", (row) => sampleDuration[row], format.duration),
        momentColumn("Began", (row) => profile.sampleTime[row]),
        textColumn("Thread", "place", (row) => profile.threadLabel(sampleThread[row])),
        column("Longest first", "grow", (row) => [
          sampleCount[row] > 1
            ? element("span", "muted", `The mean of ${format.number(sampleCount[row])}`)
            : button({ class: "link", tabindex: -1 }, () => this.visit(row), "Show this one"),
        ]),
      ],
      onOpen: (row) => this.visit(row),
    });
    const chart = element("div", {}, caveat(HINT), this.histogram.element);
    this.parts = element("div", "split", this.names.element, chart, this.singles.element);
    fill(this.element, this.unfiltered, this.empty, this.parts);
  }

  focus(): void {
    this.names.element.focus();
  }

  update(): void {
    const { range, threads, span, filters, handler } = this.app.state;
    this.unfiltered.hidden = !handler.length && !dropsSamples(filters);
    const inputs = [range?.from, range?.to, threads, this.app.analysis.where()];
    const summaries = this.summaries.get(inputs, () => this.summarize());
    if (summaries !== this.names.rows) {
      const shown = this.names.current?.name ?? span?.name;
      this.names.list.cursor = Math.max(
        0,
        summaries.findIndex(({ name }) => name === shown),
      );
    }
    this.empty.hidden = summaries.length > 0;
    this.parts.hidden = !summaries.length;
    this.parts.style.setProperty("--spans", `${Math.min(summaries.length, MOST_NAMES_IN_SIGHT)}`);
    this.names.show(summaries);
    this.showCurrent();
  }

  /** Of the range, the threads and the labels. A choice of spans leaves the histogram whole. */
  private summarize(): SpanSummary[] {
    const { profile, analysis, state } = this.app;
    const { from, to } = state.range ?? ALL_TIME;
    const where = analysis.where();
    const counts = (row: number): boolean =>
      profile.sampleTime[row] >= from &&
      profile.sampleTime[row] < to &&
      where?.keeps(row) !== false;
    return [...analysis.spans()]
      .map(([name, rows]) =>
        summarize(profile, name, onThreads(profile, rows.filter(counts), state.threads)),
      )
      .filter(({ count }) => count);
  }

  private choice(): SpanChoice | null {
    const { span } = this.app.state;
    return span?.name === this.names.current?.name ? span : null;
  }

  private showCurrent(): void {
    const { profile } = this.app;
    const [summary, choice] = [this.names.current, this.choice()];
    if (!summary) return;
    this.histogram.show(histogramOf(profile, summary), choice);
    const isListed = (row: number): boolean =>
      !choice || isChosen(choice, profile.columns.sampleDuration[row]);
    this.singles.showAnew(
      this.longest.get([summary, choice], () =>
        summary.rows.filter(isListed).slice(0, MOST_SINGLES),
      ),
    );
  }

  /** Choosing the same again undoes it. */
  private choose(overNs: number, upToNs: number): void {
    const [summary, last] = [this.names.current, this.choice()];
    const isSame = last?.overNs === overNs && last.upToNs === upToNs;
    if (summary)
      this.app.store.go({ span: isSame ? null : { name: summary.name, overNs, upToNs } });
  }

  /** A goroutine changes threads, so its span is told from others by its label. */
  private visit(row: number): void {
    const { profile, store, state } = this.app;
    const { sampleDuration, sampleThread, sampleCount } = profile.columns;
    if (sampleCount[row] > 1) return;
    const from = profile.sampleTime[row];
    const goroutine = profile.labelsOf(row).filter(({ key }) => key === KEY.goroutine);
    const runner = goroutine.length
      ? { where: [...state.where, ...goroutine] }
      : { threads: [sampleThread[row]] };
    store.go({
      ...NO_ZOOM,
      ...runner,
      range: { from, to: from + sampleDuration[row] },
      view: "flame",
    });
  }
}
