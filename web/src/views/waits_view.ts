/** Who waited, on what, and for whom. A waker is a link to what it did meanwhile. */
import type { App, View } from "../app";
import { KEY } from "../data/schema";
import { groupBy, sumOf } from "../model/groups";
import { Memo } from "../model/memo";
import { ChainFollower, type ChainLink } from "../model/wait_chain";
import {
  findWholeWaits,
  groupWaits,
  placeOf,
  type Wait,
  type WaitGroup,
  type WholeWait,
} from "../model/waits";
import { column, figureColumn, momentColumn, textColumn } from "../ui/columns";
import { button, type Child, element, fill, notice } from "../ui/dom";
import * as format from "../ui/format";
import { Table } from "../ui/table";
import { describeChain, NO_FUNCTION, placeLabel, visitWaker } from "./wait_chain";

const MOST_WAKERS = 2;

export class WaitsView implements View {
  readonly element = element("div", "view");
  private readonly wholes: Map<number, WholeWait>;
  private readonly groups: Table<WaitGroup>;
  private readonly singles: Table<Wait>;
  private readonly chain = element("div", {
    id: "chain",
    role: "group",
    "aria-label": "Its wakers",
  });
  private readonly links = new Memo<ChainLink[]>();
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
        column("Function", "grow", ({ place }) => [placeLabel(app, place)]),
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
        textColumn("Thread", "grow", (wait) => profile.threadLabel(threadOf(wait))),
      ],
      onCursor: () => this.showChain(),
      onOpen: ({ whole }) => visitWaker(app, whole),
    });
    const below = element("div", "single", this.singles.element, this.chain);
    this.tables = element("div", "split", this.groups.element, below);
    fill(this.element, this.empty, this.tables);
  }

  focus(): void {
    this.groups.element.focus();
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
    this.showChain();
  }

  private showChain(): void {
    const { app } = this;
    const [wait, shape] = [this.singles.current?.whole, app.analysis.shape()];
    const links = this.links.get([wait, shape], () =>
      wait ? new ChainFollower(app.profile, shape, this.wholes).follow(wait) : [],
    );
    fill(this.chain, ...describeChain(app, links));
  }

  /** Each leads to the longest of the waits that it ended. */
  private wakersCell({ waits, weight }: WaitGroup): Child[] {
    return [...groupBy(waits, ({ whole }) => this.nameWaker(whole))]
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
  private nameWaker({ wakeup, sample }: WholeWait): string {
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
    return `${name} in ${profile.threadName(thread)}`;
  }

  private wakerLink(wait: WholeWait, text: string): HTMLElement {
    const attributes = { class: "name", title: text };
    if (wait.wakeup === undefined) return element("span", attributes, text);
    return button(
      { ...attributes, class: "name link", tabindex: -1 },
      () => visitWaker(this.app, wait),
      text,
    );
  }
}
