/** Timed calls, as `cairn spans`, --span and --slower-than see them. Each is a row of samples. */
import { countLeading } from "../data/bisect";
import type { Profile } from "../data/profile";
import { EVENT, KEY } from "../data/schema";
import type { Range, SpanChoice } from "../state";
import { groupBy, sumOf } from "./groups";
import { labelSieve } from "./labels";
import { marksOf, type Sieve } from "./selection";

export interface SpanSummary {
  name: string;
  count: number;
  unfinished: number;
  /** The rest are of those that finished. */
  weight: number;
  medianNs: number;
  p99Ns: number;
  /** Longest first. Short ones that came fast share a row. */
  rows: number[];
}

/** The spans that took longer than one time, and no longer than another. */
export interface Bucket {
  overNs: number;
  upToNs: number;
  count: number;
}

const ROUND_FACTORS = [1, 1.5, 2, 3, 5, 7];
/** From 10 ns to beyond a day. */
const BUCKET_EDGES = Array.from({ length: 14 }, (_, power) =>
  ROUND_FACTORS.map((factor) => factor * 10 ** (power + 1)),
).flat();

/** By name, each in time order. The name with the most time comes first. */
export function findSpans(profile: Profile): Map<string, number[]> {
  const { sampleEvent, sampleStack, sampleWeight } = profile.columns;
  const event = profile.findEvent(EVENT.spans);
  if (event < 0 || !profile.facts.hasTimes || profile.isCoarse()) return new Map();
  const rows = [...sampleEvent.keys()].filter((row) => sampleEvent[row] === event);
  const named = groupBy(rows, (row) => profile.fullName(profile.stackFunction(sampleStack[row])));
  const weigh = (own: number[]): number => sumOf(own, (row) => sampleWeight[row]);
  return new Map([...named].sort(([, a], [, b]) => weigh(b) - weigh(a)));
}

/** All of them, if no thread is picked. */
export function onThreads(
  { facts, columns }: Profile,
  rows: number[],
  threads: number[],
): number[] {
  const picked = marksOf(threads, facts.threads.length);
  return threads.length ? rows.filter((row) => picked[columns.sampleThread[row]]) : rows;
}

export function isChosen({ overNs, upToNs }: SpanChoice, durationNs: number): boolean {
  return durationNs > overNs && (!upToNs || durationNs <= upToNs);
}

export function summarize(profile: Profile, name: string, all: number[]): SpanSummary {
  const { sampleDuration, sampleCount, sampleWeight } = profile.columns;
  const rows = all
    .filter((row) => !profile.labelValue(row, KEY.unfinished))
    .sort((a, b) => sampleDuration[b] - sampleDuration[a]);
  const [count, finished] = [all, rows].map((some) => sumOf(some, (row) => sampleCount[row]));
  const exceededBy = (part: number): number => {
    let seen = 0;
    const found = rows.find((row) => (seen += sampleCount[row]) > Math.floor(finished / part));
    return found === undefined ? 0 : sampleDuration[found];
  };
  const weight = sumOf(rows, (row) => sampleWeight[row]);
  const [medianNs, p99Ns] = [exceededBy(2), exceededBy(100)];
  return { name, count, unfinished: count - finished, weight, medianNs, p99Ns, rows };
}

function bucketOf(durationNs: number): number {
  return countLeading(BUCKET_EDGES.length, (edge) => BUCKET_EDGES[edge] < durationNs);
}

function bucketAt(index: number): Bucket {
  return { overNs: BUCKET_EDGES[index - 1] ?? 0, upToNs: BUCKET_EDGES[index] ?? 0, count: 0 };
}

/** From the shortest span's bucket to the longest's, the empty ones too. */
export function histogramOf({ columns }: Profile, { rows }: SpanSummary): Bucket[] {
  if (!rows.length) return [];
  const indexOf = (row: number): number => bucketOf(columns.sampleDuration[row]);
  const [first, last] = [indexOf(rows[rows.length - 1]), indexOf(rows[0])];
  const buckets = Array.from({ length: last - first + 1 }, (_, i) => bucketAt(first + i));
  for (const row of rows) buckets[indexOf(row) - first].count += columns.sampleCount[row];
  return buckets;
}

/** The longest of the spans that go on in each of so many equal parts of a window. */
export function binLengths(
  profile: Profile,
  rows: number[],
  window: Range,
  bins: number,
): Float64Array {
  const lengths = new Float64Array(bins);
  const binOf = (ns: number): number =>
    Math.floor(((ns - window.from) * bins) / (window.to - window.from));
  for (const row of rows) {
    const [start, length] = [profile.sampleTime[row], profile.columns.sampleDuration[row]];
    const last = Math.min(bins - 1, binOf(start + length));
    for (let bin = Math.max(0, binOf(start)); bin <= last; bin++) {
      lengths[bin] = Math.max(lengths[bin], length);
    }
  }
  return lengths;
}

/** What a span goes on in: a goroutine, or else a thread. */
function runnerOf(profile: Profile, row: number): string {
  const thread = profile.columns.sampleThread[row];
  const goroutine = profile.labelValue(row, KEY.goroutine);
  return goroutine ? `${profile.facts.threads[thread].process}/${goroutine}` : `${thread}`;
}

/** Keeps the samples inside any of the spans that took longer than a time. */
function insideSlower(profile: Profile, spans: number[], ns: number): Sieve {
  const { sampleTime: starts, columns } = profile;
  const endOf = (span: number): number => starts[span] + columns.sampleDuration[span];
  const slow = spans.filter((span) => columns.sampleDuration[span] > ns);
  const outermost = new Map<string, number[]>();
  for (const [runner, own] of groupBy(slow, (span) => runnerOf(profile, span))) {
    const kept = own.slice(0, 1);
    for (const span of own) if (endOf(span) > endOf(kept[kept.length - 1])) kept.push(span);
    outermost.set(runner, kept);
  }
  return {
    keeps: (sample) => {
      const own = outermost.get(runnerOf(profile, sample)) ?? [];
      const begun = countLeading(own.length, (index) => starts[own[index]] <= starts[sample]);
      return begun > 0 && starts[sample] < endOf(own[begun - 1]);
    },
  };
}

/** `spans` are all those of the chosen name. */
export function spanSieve(profile: Profile, spans: number[], choice: SpanChoice): Sieve {
  const named = labelSieve(profile, [{ key: KEY.span, value: choice.name }]);
  const [slow, tooSlow] = [choice.overNs, choice.upToNs].map((ns) =>
    ns ? insideSlower(profile, spans, ns) : null,
  );
  return {
    keeps: (sample) =>
      named.keeps(sample) && slow?.keeps(sample) !== false && !tooSlow?.keeps(sample),
  };
}
