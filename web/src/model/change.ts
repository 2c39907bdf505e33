/**
 * Which of `cairn diff`'s verdicts a figure on the page may claim. They were reached on the whole
 * costs of functions, before any filter of the page.
 */
import type { ChangeFacts } from "../data/schema";
import type { State } from "../state";
import type { Analysis } from "./analysis";
import type { Cost } from "./costs";

export type Kind = "self" | "total";

export interface Verdict {
  /**
   * "beyond" noise and drift; "along" with a whole that changed; within "noise"; or "unjudged",
   * since a filter has changed the figure.
   */
  is: "beyond" | "along" | "noise" | "unjudged";
  /** From -1, all gone, to 1, all new; 0 unless it is beyond or along. */
  strength: number;
}

const NOISE: Verdict = { is: "noise", strength: 0 };
const UNJUDGED: Verdict = { is: "unjudged", strength: 0 };
/** In standard errors. */
const CLEAR = 3;

/** Sums of the same samples in another order may differ in their last digits. */
function isSame(a: Cost, b: Cost): boolean {
  const gap = Math.abs(a.weight - b.weight) + Math.abs(a.oldWeight - b.oldWeight);
  return a.count === b.count && a.oldCount === b.oldCount && gap <= 1e-9 * a.size;
}

function excess({ weight, oldWeight }: Cost, drift: number): number {
  return weight - oldWeight * drift;
}

/** Whether a cost's own samples show its excess. Cost without samples was counted exactly. */
function isClear(cost: Cost, drift: number): boolean {
  const variance = (weight: number, count: number): number => (count ? weight ** 2 / count : 0);
  const sum = variance(cost.weight, cost.count) + variance(cost.oldWeight * drift, cost.oldCount);
  return Math.abs(excess(cost, drift)) > CLEAR * Math.sqrt(sum);
}

function strengthOf(cost: Cost, drift: number): number {
  const larger = Math.max(Math.abs(cost.weight), Math.abs(cost.oldWeight * drift));
  return excess(cost, drift) / (larger || 1);
}

export class Changes {
  private readonly marked: Record<Kind, Set<number>>;

  constructor(
    readonly facts: ChangeFacts,
    private readonly shown: Analysis,
    private readonly unfiltered: Analysis,
    private readonly holder: { readonly state: State },
  ) {
    this.marked = { self: new Set(facts.self), total: new Set(facts.total) };
  }

  isFiltered(): boolean {
    const { filters, threads, noInline, noKernel, noNative, noIdle } = this.holder.state;
    return filters.length > 0 || threads.length > 0 || noInline || noKernel || noNative || noIdle;
  }

  /** The cost of all samples, whatever the filters. */
  whole(): Cost {
    return this.judged().whole();
  }

  /** `cost` is that of a function, or the part of it on some path. Function 0 is the whole. */
  of(fn: number, kind: Kind, cost: Cost): Verdict {
    if (!fn) return this.ofWhole(cost);
    const all = this.shown.functions()[kind].at(fn);
    if (!isSame(all, this.judged().functions()[kind].at(fn))) return UNJUDGED;
    const isAlsoSelf = kind === "total" && isSame(cost, this.judged().functions().self.at(fn));
    if (isAlsoSelf && this.of(fn, "self", cost).is === "beyond") return this.of(fn, "self", cost);
    if (this.marked[kind].has(fn) && this.takesPart(cost, all)) {
      return { is: "beyond", strength: strengthOf(cost, this.facts.drift) };
    }
    return this.goesAlong(cost) ? { is: "along", strength: strengthOf(cost, 1) } : NOISE;
  }

  /** A frame stands for both its costs, and `kind` is the one that its verdict is on. */
  ofFrame(fn: number, { self, total }: Record<Kind, Cost>): Verdict & { kind: Kind } {
    const own = fn && self.size ? this.of(fn, "self", self) : NOISE;
    const all = this.of(fn, "total", total);
    return own.is === "beyond" && all.is !== "beyond"
      ? { ...own, kind: "self" }
      : { ...all, kind: "total" };
  }

  private judged(): Analysis {
    return this.isFiltered() ? this.unfiltered : this.shown;
  }

  private ofWhole(cost: Cost): Verdict {
    if (!isSame(cost, this.whole())) return UNJUDGED;
    return this.facts.significant ? { is: "beyond", strength: strengthOf(cost, 1) } : NOISE;
  }

  /** A part shares its function's verdict if it has most of the excess, or a clear one itself. */
  private takesPart(part: Cost, all: Cost): boolean {
    const { drift } = this.facts;
    const share = excess(part, drift) / excess(all, drift);
    return share > 0.5 || (share > 0 && isClear(part, drift));
  }

  /** Whether it clearly changed, and drift explains most of that. */
  private goesAlong(cost: Cost): boolean {
    const { significant, drift } = this.facts;
    const isExplained = Math.abs(excess(cost, drift)) < Math.abs(excess(cost, 1)) / 2;
    return significant && isExplained && isClear(cost, 1);
  }
}
