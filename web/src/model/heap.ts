/** What is live is stored as a history of changes: see src/profile/heap_events.h. */
import type { Profile } from "../data/profile";
import type { Range } from "../state";

export const LIVE_BYTES = "inuse_space";
export const KEY_PERIOD = "heap_period";
const HISTORIES = [LIVE_BYTES, "inuse_objects"];

/** What is left of each stack and thread, under the number of the first of its changes. */
export type Growth = Map<number, { weight: number; count: number }>;

export function isHistory({ facts, columns }: Profile, event: number): boolean {
  return columns.heapTime.length > 0 && HISTORIES.includes(facts.events[event].name);
}

/** Whether only some allocations were taken, which stand for the rest. */
export function isHeapSampled(profile: Profile): boolean {
  return profile.columns.labelKey.some((_, set) => {
    const { key, value } = profile.label(set);
    return key === KEY_PERIOD && Number(value) > 0;
  });
}

/** Of the changes up to the range's end: what was allocated in the range, and is still live. */
export function growthIn(profile: Profile, changes: Uint32Array, range: Range | null): Growth {
  const { sampleStack, sampleThread, sampleDuration, sampleWeight, sampleCount } = profile.columns;
  const firsts = new Map<number, number>();
  const growth: Growth = new Map();
  for (const change of changes) {
    if (range && profile.sampleTime[change] - sampleDuration[change] < range.from) continue;
    const key = sampleThread[change] * profile.stackCount + sampleStack[change];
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

/** The most that the heaps held in each of so many equal parts of a window. */
export function binSizes({ columns }: Profile, window: Range, bins: number): Float64Array {
  const { heapTime, heapBytes } = columns;
  const sizes = new Float64Array(bins);
  const binNs = (window.to - window.from) / bins;
  for (let bin = 0, next = 0; bin < bins; bin++) {
    const start = window.from + bin * binNs;
    while (next < heapTime.length && heapTime[next] <= start) next++;
    sizes[bin] = next ? heapBytes[next - 1] : 0;
    for (; next < heapTime.length && heapTime[next] < start + binNs; next++) {
      sizes[bin] = Math.max(sizes[bin], heapBytes[next]);
    }
  }
  return sizes;
}
