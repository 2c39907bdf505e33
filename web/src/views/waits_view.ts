/** Who waited, on what, and for whom. A waker is a link to what it did meanwhile. */
import type { App, View } from "../app";
import { KEY } from "../data/schema";
import { groupBy, sumOf } from "../model/groups";
import { Memo } from "../model/memo";
import {
  findWholeWaits,
  groupWaits,
  placeOf,
  type Wait,
  type WaitGroup,
  type WholeWait,
} from "../model/waits";
import { ALL_SAMPLES, NO_ZOOM } from "../state";
import { column, figureColumn, momentColumn, textColumn } from "../ui/columns";
import { button, type Child, element, fill, notice } from "../ui/dom";
import * as format from "../ui/format";
import { Table } from "../ui/table";

const MOST_WAKERS = 2;
const NO_FUNCTION = "[kernel or runtime]";

export class WaitsView implements View {
  readonly element = element("div", "view");
  private readonly wholes: Map<number, WholeWait>;
  private readonly groups: Table<WaitGroup>;
  private readonly singles: Table<Wait>;
  private readonly tables: HTMLElement;
  private readonly empty = notice(
    "No selected sample is blocked",
    "Widen the selection, or choose an event of waiting at the top of the page.",
  );
  private readonly rows = new Memo<WaitGroup[]>();
  private readonly wakerFunctions = new Memo<Map<number, string>>();

  constructor(private readonly app: App) {
    const { profile } = app;
    this.wholes = findWholeWaits(profile);
    this.groups = new Table<WaitGroup>(app, {
      id: "waits",
      label: "Waits by function and object",
      defaultSort: "total",
      marksCursor: true,
      columns: [
        figureColumn("Total", ({ weight }) => weight, format.duration),
        figureColumn("Count", ({ count }) => count, format.number),
        figureColumn("Longest", ({ waits }) => waits[0].durationNs, format.duration),
        column("Function", "grow", ({ place }) => this.placeCell(place)),
        textColumn("Waited on", "place", ({ object }) => object),
        column("Woken by", "waker", (group) => this.wakersCell(group)),
      ],
      onCursor: () => this.showSingles(),
    });
    const threadOf = ({ whole }: Wait): number => profile.columns.sampleThread[whole.sample];
    this.singles = new Table<Wait>(app, {
      id: "single-waits",
      label: "That row's waits, longest first",
      marksCursor: true,
      columns: [
        figureColumn("Length", ({ durationNs }) => durationNs, format.duration),
        momentColumn("Began", ({ whole }) => whole.from),
        textColumn("Thread", "place", (wait) => profile.threadLabel(threadOf(wait))),
        column("Woken by", "grow", ({ whole }) => [
          this.wakerLink(whole, this.nameWaker(whole, true)),
        ]),
      ],
      onOpen: ({ whole }) => this.visitWaker(whole),
    });
    const hint = "That row's waits. Click a waker to see what it did meanwhile.";
    const lists = [
      this.groups.list.element,
      element("p", "caveat", hint),
      this.singles.list.element,
    ];
    this.tables = element("div", "split", ...lists);
    fill(this.element, this.empty, this.tables);
  }

  focus(): void {
    this.groups.list.element.focus();
  }

  update(): void {
    const { profile, analysis } = this.app;
    const selection = analysis.selection();
    const rows = this.rows.get([selection, this.groups.sort], () =>
      this.groups.sorted(groupWaits(profile, this.wholes, analysis.shape(), selection)),
    );
    this.empty.hidden = rows.length > 0;
    this.tables.hidden = !rows.length;
    this.groups.showAnew(rows);
    this.showSingles();
  }

  private showSingles(): void {
    this.singles.showAnew(this.groups.current?.waits ?? []);
  }

  private placeCell(place: number[]): Child[] {
    const [own = NO_FUNCTION, ...callers] = place.map((fn) => this.app.label(fn));
    const rest = callers.map((caller) => ` < ${caller}`).join("");
    return [
      element("span", { class: "name", title: own + rest }, own, element("span", "muted", rest)),
    ];
  }

  /** Each leads to the longest of the waits that it ended. */
  private wakersCell({ waits, weight }: WaitGroup): Child[] {
    return [...groupBy(waits, ({ whole }) => this.nameWaker(whole, false))]
      .filter(([name]) => name)
      .map(([name, own]) => ({
        name,
        longest: own[0].whole,
        part: sumOf(own, (wait) => wait.weight),
      }))
      .sort((a, b) => b.part - a.part)
      .slice(0, MOST_WAKERS)
      .map(({ name, longest, part }) =>
        this.wakerLink(longest, part < weight ? `${format.share(part, weight)} ${name}` : name),
      );
  }

  /** Such as "compact in worker", or "timer". Empty if it is not known. */
  private nameWaker({ wakeup, sample }: WholeWait, withId: boolean): string {
    const { profile, analysis } = this.app;
    if (wakeup === undefined) return profile.labelValue(sample, KEY.wokenBy);
    const [stack, thread] = [
      profile.columns.sampleStack[wakeup],
      profile.columns.sampleThread[wakeup],
    ];
    const known = this.wakerFunctions.get([analysis.shape()], () => new Map());
    const name =
      known.get(stack) ??
      placeOf(profile, analysis.shape(), stack)
        .map((fn) => profile.name(fn))
        .at(0) ??
      NO_FUNCTION;
    known.set(stack, name);
    return `${name} in ${withId ? profile.threadLabel(thread) : profile.threadName(thread)}`;
  }

  private wakerLink(wait: WholeWait, text: string): HTMLElement {
    const attributes = { class: "name", title: text };
    if (wait.wakeup === undefined) return element("span", attributes, text);
    return button(
      { ...attributes, class: "name link", tabindex: -1 },
      () => this.visitWaker(wait),
      text,
    );
  }

  /** The choices that led to the wait would leave its waker out. */
  private visitWaker({ wakeup, from, to }: WholeWait): void {
    if (wakeup === undefined) return;
    const threads = [this.app.profile.columns.sampleThread[wakeup]];
    const meanwhile = { threads, range: { from, to }, event: null };
    this.app.store.go({ ...ALL_SAMPLES, ...NO_ZOOM, ...meanwhile, view: "flame", selected: 0 });
  }
}
