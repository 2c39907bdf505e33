/** What is live is stored as a history of changes: see src/profile/heap_events.h. */
import { countLeading } from "../data/bisect";
import type { Profile } from "../data/profile";
import { ALL_TIME, type Range } from "../state";

export const ALLOCATED_BYTES = "alloc_space";
export const LIVE_BYTES = "inuse_space";
export const PEAK_BYTES = "peak_space";
/** The key of a label, and of the fact that has the longest. */
export const KEY_PERIOD = "heap_period";
const HISTORIES = [LIVE_BYTES, "inuse_objects"];

/** What is left of each stack, thread and period, under the number of the first of its changes. */
export type Growth = Map<number, { weight: number; count: number }>;

/** What the heaps hold from each time on. */
export interface Sizes {
  times: ArrayLike<number>;
  bytes: ArrayLike<number>;
}

export function isOfHeap({ facts }: Profile, event: number): boolean {
  return /_(space|objects)$/.test(facts.events[event].name);
}

/** By set of labels: the sampling period in bytes; 0 if all was taken, and -1 if it is not said. */
export function findPeriods(profile: Profile): Float64Array {
  const { labelNext } = profile.columns;
  const periods = new Float64Array(labelNext.length).fill(-1);
  for (let set = 1; set < periods.length; set++) {
    const { key, value } = profile.label(set);
    periods[set] = key === KEY_PERIOD ? Number(value) : periods[labelNext[set]];
  }
  return periods;
}

/** Whether any part's size and peak can be found. If not, the page knows only its own. */
export function hasWholeHistory(profile: Profile): boolean {
  const { facts, columns } = profile;
  const live = profile.findEvent(LIVE_BYTES);
  return !facts.isNarrowed && columns.heapTime.length > 0 && columns.sampleEvent.includes(live);
}

function processOf({ facts, columns }: Profile, change: number): number {
  return facts.threads[columns.sampleThread[change]].process;
}

function runsAt({ facts }: Profile, process: number, timeNs: number): boolean {
  return timeNs < (facts.processes[process].endNs || Infinity);
}

/** By the rules of src/query/filter/heap_history.c: the heap of a process that ends is gone. */
function sizesOf(profile: Profile, processes: Set<number>): Sizes {
  const { sampleEvent, sampleWeight } = profile.columns;
  const live = profile.findEvent(LIVE_BYTES);
  const held = new Float64Array(profile.facts.processes.length);
  const steps = new Map<number, number>();
  const step = (time: number, bytes: number): unknown =>
    steps.set(time, (steps.get(time) ?? 0) + bytes);
  profile.sampleTime.forEach((time, row) => {
    const process = processOf(profile, row);
    if (sampleEvent[row] !== live || !processes.has(process) || !runsAt(profile, process, time))
      return;
    held[process] += sampleWeight[row];
    step(time, sampleWeight[row]);
  });
  for (const process of processes) {
    const { endNs } = profile.facts.processes[process];
    if (endNs) step(endNs, -held[process]);
  }
  const times = Float64Array.from(steps.keys()).sort();
  let total = 0;
  return { times, bytes: times.map((time) => (total += steps.get(time) ?? 0)) };
}

/** Threads share a heap, so only whole processes have a size of their own. */
export function heapSizes(profile: Profile, threads: number[]): Sizes {
  const processes = profile.wholeProcesses(threads);
  if (processes.size && hasWholeHistory(profile)) return sizesOf(profile, processes);
  return { times: profile.columns.heapTime, bytes: profile.columns.heapBytes };
}

/** The first time in a range at which the size is largest. */
export function findPeakNs({ times, bytes }: Sizes, range: Range | null): number {
  const { from, to } = range ?? ALL_TIME;
  const first = Math.max(0, countLeading(times.length, (at) => times[at] <= from) - 1);
  let [peakNs, most] = [from, 0];
  for (let at = first; at < times.length && times[at] < to; at++) {
    if (bytes[at] > most) [peakNs, most] = [Math.max(times[at], from), bytes[at]];
  }
  return peakNs;
}

/** What is left of the blocks that were allocated from a time on. */
function addUp(profile: Profile, changes: Uint32Array, fromNs: number): Growth {
  const { sampleStack, sampleThread, sampleLabels, sampleDuration, sampleWeight, sampleCount } =
    profile.columns;
  const periods = findPeriods(profile);
  const distinct = [...new Set(periods)];
  const firsts = new Map<number, number>();
  const growth: Growth = new Map();
  for (const change of changes) {
    if (profile.sampleTime[change] - sampleDuration[change] < fromNs) continue;
    const place = sampleThread[change] * profile.stackCount + sampleStack[change];
    const key = place * distinct.length + distinct.indexOf(periods[sampleLabels[change]]);
    const first = firsts.get(key) ?? change;
    const { weight, count } = growth.get(first) ?? { weight: 0, count: 0 };
    const more = sampleWeight[change];
    firsts.set(key, first);
    growth.set(first, {
      weight: weight + more,
      count: count + Math.sign(more) * sampleCount[change],
    });
  }
  for (const [first, { weight }] of growth) if (weight <= 0) growth.delete(first);
  return growth;
}

/**
 * What was allocated in the range and is live at its end, or what was live at its peak. Null if the
 * event is not read from the history. `choose` gives the selected rows of an event and a range.
 */
export function settleHistory(
  profile: Profile,
  { event, threads, range }: { event: number; threads: number[]; range: Range | null },
  choose: (event: number, range: Range | null) => Uint32Array,
): Growth | null {
  if (!profile.columns.heapTime.length) return null;
  const { name } = profile.facts.events[event];
  if (HISTORIES.includes(name))
    return addUp(profile, choose(event, range), (range ?? ALL_TIME).from);
  if (name !== PEAK_BYTES || !hasWholeHistory(profile)) return null;
  const peakNs = findPeakNs(heapSizes(profile, threads), range);
  const changes = choose(profile.findEvent(LIVE_BYTES), { ...ALL_TIME, to: peakNs + 1 });
  const ofRunning = changes.filter((row) => runsAt(profile, processOf(profile, row), peakNs));
  return addUp(profile, ofRunning, ALL_TIME.from);
}

/** The most that the heaps held in each of so many equal parts of a window. */
export function binSizes({ times, bytes }: Sizes, window: Range, bins: number): Float64Array {
  const sizes = new Float64Array(bins);
  const binNs = (window.to - window.from) / bins;
  for (let bin = 0, next = 0; bin < bins; bin++) {
    const start = window.from + bin * binNs;
    while (next < times.length && times[next] <= start) next++;
    sizes[bin] = next ? bytes[next - 1] : 0;
    for (; next < times.length && times[next] < start + binNs; next++) {
      sizes[bin] = Math.max(sizes[bin], bytes[next]);
    }
  }
  return sizes;
}
