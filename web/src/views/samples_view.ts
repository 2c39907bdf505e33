/** The samples behind the selected function, and the stack of each. */
import type { App, View } from "../app";
import { END, NO_STACK, STATE } from "../data/schema";
import { isForReaders } from "../model/labels";
import { Memo } from "../model/memo";
import { momentColumn, textColumn } from "../ui/columns";
import { functionLabel } from "../ui/describe";
import { type Child, element, fill } from "../ui/dom";
import * as format from "../ui/format";
import { Table, type TableColumn } from "../ui/table";

/** More rows would pass the greatest height that browsers can scroll. */
const MOST_ROWS = 500_000;

const END_NAMES: Record<number, string> = {
  [END.unknown]: "unknown",
  [END.complete]: "complete",
  [END.truncated]: "truncated",
  [END.broken]: "broken",
  [END.kernelOnly]: "kernel only",
};

export class SamplesView implements View {
  readonly element: HTMLElement;
  private readonly table: Table<number>;
  private readonly stack: Table<number>;
  private readonly caption = element("p", { class: "caveat", id: "sample-count" });
  private readonly labels = element("p", { class: "caveat", id: "sample-labels" });
  private readonly chosen = new Memo<{ rows: number[]; all: number; count: number }>();

  constructor(private readonly app: App) {
    const { profile } = app;
    this.table = new Table<number>(app, {
      id: "samples",
      label: "Samples",
      columns: this.sampleColumns(),
      marksCursor: true,
      onCursor: () => this.showStack(),
    });
    const { frameFunction, frameInlined } = profile.columns;
    const name = (frame: number): Child[] =>
      functionLabel(app, frameFunction[frame], frameInlined[frame] === 1);
    const place = (frame: number): Child[] => [element("span", "name", profile.framePlace(frame))];
    this.stack = new Table<number>(app, {
      id: "stack",
      label: "The sample's stack",
      columns: [
        { id: "name", title: "Its stack, innermost first", style: "grow", cell: name },
        { id: "line", title: "Line", style: "place", cell: place },
      ],
      onOpen: (frame) =>
        app.store.go({
          selected: frameFunction[frame],
          view: app.views.includes("source") ? "source" : "functions",
        }),
    });
    const tables = element("div", "split", this.table.element, this.labels, this.stack.element);
    this.element = element("div", "view", this.caption, tables);
  }

  focus(): void {
    this.table.element.focus();
  }

  update(): void {
    const { analysis, state, profile } = this.app;
    const { sampleStack } = profile.columns;
    const selection = analysis.selection();
    const { samples } = selection;
    const { rows, all, count } = this.chosen.get([samples, state.selected], () => {
      const holds = state.selected ? analysis.weighed().tree.holding(state.selected) : null;
      const found = holds ? samples.filter((sample) => holds[sampleStack[sample]]) : samples;
      const total = found.reduce((sum, sample) => sum + selection.countOf(sample), 0);
      return { rows: Array.from(found.subarray(0, MOST_ROWS)), all: found.length, count: total };
    });
    fill(
      this.caption,
      format.plural(count, "sample"),
      state.selected
        ? ` with ${profile.name(state.selected)}`
        : ". Select a function to see only its own",
      all > rows.length ? `. The first ${format.number(rows.length)} rows are listed.` : ".",
    );
    this.table.showAnew(rows);
    this.showStack();
  }

  private showStack(): void {
    const { current } = this.table;
    const { sampleStack } = this.app.profile.columns;
    const shape = this.app.analysis.shape();
    this.stack.show(current === undefined ? [] : shape.framesOf(sampleStack[current]));
    const labels =
      current === undefined ? [] : this.app.profile.labelsOf(current).filter(isForReaders);
    this.labels.textContent = labels.map(({ key, value }) => `${key}=${value}`).join("  ·  ");
    this.labels.hidden = !labels.length;
  }

  /** The innermost function of a sample; for a wait, the one that waited. */
  private innermost(sample: number): Child[] {
    const { profile, analysis } = this.app;
    const { sampleStack, sampleState, frameFunction } = profile.columns;
    const state = sampleState[sample];
    const own = sampleStack[sample];
    const stack = profile.isWait(profile.stackFunction(own)) ? profile.stackCaller[own] : own;
    const wait = ["", "blocked", "waiting for CPU", "unknown state"][state];
    return [
      ...functionLabel(this.app, frameFunction[analysis.shape().leafFrame[stack]] || NO_STACK),
      state !== STATE.running && element("span", "tag", wait),
    ];
  }

  private sampleColumns(): TableColumn<number>[] {
    const { app } = this;
    const { profile } = app;
    const { sampleThread, sampleCpu, sampleEnd, sampleGuessed, sampleEvent } = profile.columns;
    const { threads, processes } = profile.facts;
    const text = textColumn<number>;
    const cpu = (i: number): string => (sampleCpu[i] ? `${sampleCpu[i] - 1}` : "");
    const walk = (i: number): string =>
      END_NAMES[sampleEnd[i]] + (sampleGuessed[i] ? ", guessed" : "");
    const columns: (TableColumn<number> | false)[] = [
      app.isDiff && text("Profile", "short", (i) => (sampleEvent[i] ? "new" : "old")),
      profile.facts.hasTimes && momentColumn("Time", (i: number) => profile.sampleTime[i]),
      text("Cost", "figure amount", (i) => app.amount(app.analysis.selection().weightOf(i))),
      { id: "name", title: "Function", style: "grow", cell: (sample) => this.innermost(sample) },
      sampleThread.some(Boolean) &&
        text("Thread", "place", (i) => profile.threadLabel(sampleThread[i])),
      processes.length > 2 &&
        text("Process", "place file", (i) =>
          profile.processLabel(threads[sampleThread[i]].process),
        ),
      sampleCpu.some(Boolean) && text("CPU", "short wide-only", cpu),
      text("Stack", "place", walk),
    ];
    return columns.filter((column) => column !== false);
  }
}
