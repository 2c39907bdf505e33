/** The samples that pass every choice, and their cost by stack: the only pass over the samples. */
import type { Profile } from "../data/profile";
import type { Range } from "../state";
import { type Cost, Costs } from "./costs";
import { type Growth, settleHistory } from "./heap";
import type { Shape } from "./shape";

/** A choice that is made sample by sample. */
export interface Sieve {
  keeps(sample: number): boolean;
}

/** Only those that the profile shows together are ever added up. */
export function chosenEvents({ facts }: Profile, asked: number | null): number[] {
  const all = facts.events.map((_, id) => id);
  if (facts.changes) return all;
  return asked === null ? all.filter((id) => facts.events[id].shown) : [asked];
}

/** 1 at each id. */
export function marksOf(ids: Iterable<number>, count: number): Uint8Array {
  const marks = new Uint8Array(count);
  for (const id of ids) marks[id] = 1;
  return marks;
}

function sum(values: Float64Array): number {
  let total = 0;
  for (let i = 0; i < values.length; i++) total += values[i];
  return total;
}

function durationWithin({ sampleTime, columns }: Profile, sample: number, range: Range): number {
  const start = sampleTime[sample];
  return Math.min(start + columns.sampleDuration[sample], range.to) - Math.max(start, range.from);
}

/** A wait counts for its part within the range. */
export function weightWithin(profile: Profile, sample: number, range: Range | null): number {
  const duration = profile.columns.sampleDuration[sample];
  const weight = profile.columns.sampleWeight[sample];
  if (!range || duration <= 0) return weight;
  const inside = durationWithin(profile, sample, range);
  return inside < duration ? Math.trunc(inside * (weight / duration)) : weight;
}

export class Selection {
  /** In time order. */
  readonly samples: Uint32Array;
  readonly byStack: Costs;
  /** Weights. */
  readonly byThread: Float64Array;
  readonly whole: Cost;
  private readonly range: Range | null;
  private readonly scales: number[];
  private readonly growth: Growth | null;

  constructor(
    private readonly profile: Profile,
    shape: Shape,
    events: number[],
    threads: number[],
    range: Range | null,
    sieves: Sieve[],
  ) {
    this.range = profile.facts.hasTimes ? range : null;
    this.scales = profile.facts.events.map((event) => event.scale);
    const choose = (wanted: number[], within: Range | null): Uint32Array =>
      sieves.reduce(
        (samples, sieve) => samples.filter((sample) => sieve.keeps(sample)),
        this.choose(shape, wanted, threads, within),
      );
    const question = { event: events[0], threads, range: this.range };
    this.growth = settleHistory(profile, question, (event, within) => choose([event], within));
    this.samples = this.growth
      ? Uint32Array.from(this.growth.keys()).sort()
      : choose(events, this.range);
    const { changes, threads: all } = profile.facts;
    this.byThread = new Float64Array(all.length);
    this.byStack = changes ? this.addUpSides(changes.runs) : this.addUp(this.samples);
    this.whole = this.byStack.map((values) => Float64Array.of(sum(values))).at(0);
  }

  /** In the event's unit. */
  weightOf(sample: number): number {
    const { profile, range } = this;
    const weight = this.growth?.get(sample)?.weight ?? weightWithin(profile, sample, range);
    return weight / this.scales[profile.columns.sampleEvent[sample]];
  }

  /** Of a wait. */
  durationOf(sample: number): number {
    const { profile, range } = this;
    return range ? durationWithin(profile, sample, range) : profile.columns.sampleDuration[sample];
  }

  countOf(sample: number): number {
    return this.growth?.get(sample)?.count ?? this.profile.columns.sampleCount[sample];
  }

  private choose(
    { kept }: Shape,
    events: number[],
    threads: number[],
    range: Range | null,
  ): Uint32Array {
    const { profile } = this;
    const { sampleEvent, sampleThread, sampleStack, sampleDuration } = profile.columns;
    const isEvent = marksOf(events, profile.facts.events.length);
    const isThread = marksOf(threads, profile.facts.threads.length);
    if (!threads.length) isThread.fill(1);

    const first = range ? profile.sampleAt(range.from) : 0;
    const end = range ? profile.sampleAt(range.to) : sampleStack.length;
    const from = range?.from ?? 0;
    const chosen = new Uint32Array(end);
    let count = 0;
    for (let i = 0; i < end; i++) {
      if (i < first && profile.sampleTime[i] + sampleDuration[i] <= from) continue;
      chosen[count] = i;
      count += isEvent[sampleEvent[i]] & isThread[sampleThread[i]] & kept[sampleStack[i]];
    }
    return chosen.subarray(0, count);
  }

  /** Weights are those of the mean run, and counts those of all. */
  private addUp(samples: Uint32Array, runs = 1): Costs {
    const { sampleStack, sampleThread } = this.profile.columns;
    const { byThread } = this;
    const weight = new Float64Array(this.profile.stackCount);
    const count = new Float64Array(this.profile.stackCount);
    let hasNegative = false;
    for (let i = 0; i < samples.length; i++) {
      const sample = samples[i];
      const own = this.weightOf(sample);
      weight[sampleStack[sample]] += own;
      count[sampleStack[sample]] += this.countOf(sample);
      byThread[sampleThread[sample]] += own;
      hasNegative ||= own < 0;
    }
    if (runs > 1) weight.set(weight.map((all) => all / runs));
    return new Costs(weight, count, hasNegative ? weight.map(Math.abs) : weight);
  }

  /** A frame is as wide as its two costs together, so what has gone shows as well. */
  private addUpSides(runs: number[]): Costs {
    const { sampleEvent } = this.profile.columns;
    const [old, now] = [0, 1].map((side) =>
      this.addUp(
        this.samples.filter((sample) => sampleEvent[sample] === side),
        runs[side],
      ),
    );
    const size = now.size.map((own, stack) => own + old.size[stack]);
    return new Costs(now.weight, now.count, size, old);
  }
}
