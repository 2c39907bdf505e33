/** The rows of the timeline, and what each one did over time. */
import { ORIGIN, type Profile } from "../data/profile";
import { STATE } from "../data/schema";
import type { Shape } from "../model/shape";
import type { Range } from "../state";

export interface Lane {
  kind: "all" | "process" | "thread";
  name: string;
  /** A process's or a thread's id; 0 if it is not known. */
  number: number;
  description: string;
  /** Idle ones too, even while those have no lanes. */
  threads: number[];
}

/** A lane has one series for each origin of running code, and then these. */
export const BLOCKED = ORIGIN.marker + 1;
export const RUNNABLE = BLOCKED + 1;
const SERIES = RUNNABLE + 1;

/** The samples of each thread, in time order. */
export function samplesByThread({ facts, columns }: Profile): Uint32Array[] {
  const { sampleThread } = columns;
  const counts = new Uint32Array(facts.threads.length);
  for (let i = 0; i < sampleThread.length; i++) counts[sampleThread[i]]++;
  const lists = Array.from(counts, (count) => new Uint32Array(count));
  for (let i = sampleThread.length; i--; ) lists[sampleThread[i]][--counts[sampleThread[i]]] = i;
  return lists;
}

function runningSamples({ facts, columns }: Profile): Float64Array {
  const { sampleThread, sampleEvent, sampleState, sampleCount } = columns;
  const counts = new Float64Array(facts.threads.length);
  for (let i = 0; i < sampleThread.length; i++) {
    if (sampleState[i] === STATE.running && !facts.events[sampleEvent[i]].context) {
      counts[sampleThread[i]] += sampleCount[i];
    }
  }
  return counts;
}

function lanesOfProcess(
  profile: Profile,
  process: number,
  threads: number[],
  idle?: Uint8Array,
): Lane[] {
  const { name, pid, commandLine } = profile.facts.processes[process];
  const own: Lane = {
    kind: "process",
    name: name || profile.threadName(threads[0]),
    number: pid,
    description: commandLine,
    threads,
  };
  const ofThread = (thread: number): Lane => ({
    kind: "thread",
    name: profile.threadName(thread),
    number: profile.facts.threads[thread].tid,
    description: `A thread of ${own.name}`,
    threads: [thread],
  });
  const shown = threads.filter((thread) => !idle?.[thread]);
  if (!shown.length) return [];
  return shown.length > 1 ? [own, ...shown.map(ofThread)] : [own];
}

/** Each process, then its threads if it has several. The busiest come first. `idle` have none. */
export function findLanes(profile: Profile, samples: Uint32Array[], idle?: Uint8Array): Lane[] {
  const busy = runningSamples(profile);
  const sampled = [...samples.keys()].filter((thread) => samples[thread].length);
  const processes = new Map<number, { threads: number[]; busy: number }>();
  for (const thread of [...sampled].sort((a, b) => busy[b] - busy[a])) {
    const { process } = profile.facts.threads[thread];
    const group = processes.get(process) ?? { threads: [], busy: 0 };
    group.threads.push(thread);
    group.busy += busy[thread];
    processes.set(process, group);
  }
  const lanes = [...processes]
    .sort(([, a], [, b]) => b.busy - a.busy)
    .flatMap(([process, { threads }]) => lanesOfProcess(profile, process, threads, idle));
  if (lanes.filter(({ kind }) => kind === "process").length < 2) return lanes;
  const all: Lane = { kind: "all", name: "All", number: 0, description: "", threads: sampled };
  return [all, ...lanes];
}

/** What decides the look of every lane. */
export interface Binning {
  shape: Shape;
  isEvent: Uint8Array;
  /** The weights are lengths of time, so a sample covers that much of its lane. */
  isTime: boolean;
  window: Range;
  bins: number;
}

/** Shares a weight among the bins from `start` to `end`, which are measured in bins. */
function spread(series: Float64Array, start: number, end: number, weight: number): void {
  if (end <= start) {
    if (start >= 0 && start < series.length) series[Math.floor(start)] += weight;
    return;
  }
  for (let bin = Math.max(0, Math.floor(start)); bin < end && bin < series.length; bin++) {
    series[bin] += (weight * (Math.min(end, bin + 1) - Math.max(start, bin))) / (end - start);
  }
}

/** The weight of some lists of samples, by series and then by bin. */
export function binSamples(profile: Profile, lists: Uint32Array[], how: Binning): Float64Array[] {
  const { sampleStack, sampleEvent, sampleState, sampleWeight, sampleDuration, frameFunction } =
    profile.columns;
  const { shape, isEvent, window } = how;
  const scales = profile.facts.events.map((event) => event.scale);
  const series = Array.from({ length: SERIES }, () => new Float64Array(how.bins));
  const binsPerNs = how.bins / (window.to - window.from);
  for (const samples of lists) {
    for (let at = 0; at < samples.length; at++) {
      const i = samples[at];
      if (!isEvent[sampleEvent[i]] || !shape.kept[sampleStack[i]]) continue;
      const weight = Math.abs(sampleWeight[i]) / scales[sampleEvent[i]];
      const time = (profile.sampleTime[i] - window.from) * binsPerNs;
      if (sampleState[i] === STATE.running || sampleState[i] === STATE.unknown) {
        const origin = profile.functionOrigin[frameFunction[shape.leafFrame[sampleStack[i]]]];
        spread(series[origin], how.isTime ? time - weight * binsPerNs : time, time, weight);
      } else {
        const waits = series[sampleState[i] === STATE.blocked ? BLOCKED : RUNNABLE];
        // A short wait that was sampled stands for others around it.
        const length = Math.max(sampleDuration[i], how.isTime ? weight : 0);
        spread(waits, time, time + length * binsPerNs, weight);
      }
    }
  }
  return series;
}
