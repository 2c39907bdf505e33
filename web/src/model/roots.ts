/** The cost of the handlers that the program found, within the present selection. */
import type { Profile } from "../data/profile";
import { END, type Pump } from "../data/schema";
import { marksOf, type Selection } from "./selection";

export interface RootCost {
  fn: number;
  weight: number;
  count: number;
  /** By function: its self cost under this root. */
  self: Map<number, number>;
}

export interface PumpCost {
  pump: Pump;
  weight: number;
  /** Largest first. */
  roots: RootCost[];
}

const OUTSIDE = 0;
const IN_PUMP = 1;
const FIRST_ROOT = 2;

/** By stack: OUTSIDE, IN_PUMP, or FIRST_ROOT plus the index of its outermost root. */
function classify(profile: Profile, pump: Pump): Uint32Array {
  const rootOf = new Uint32Array(profile.functionCount);
  pump.roots.forEach((fn, index) => (rootOf[fn] = FIRST_ROOT + index));
  const classes = new Uint32Array(profile.stackCount);
  for (let stack = 1; stack < classes.length; stack++) {
    const above = classes[profile.stackCaller[stack]];
    const fn = profile.stackFunction(stack);
    if (above === OUTSIDE) classes[stack] = fn === pump.function ? IN_PUMP : OUTSIDE;
    else classes[stack] = above === IN_PUMP ? rootOf[fn] || IN_PUMP : above;
  }
  return classes;
}

export function weighPump(profile: Profile, selection: Selection, pump: Pump): PumpCost {
  const { sampleStack, sampleThread, sampleEnd, sampleCount } = profile.columns;
  const classes = classify(profile, pump);
  const runsIt = marksOf(pump.threads, profile.facts.threads.length);
  const roots = pump.roots.map((fn): RootCost => ({ fn, weight: 0, count: 0, self: new Map() }));
  let weight = 0;
  for (const sample of selection.samples) {
    const stack = sampleStack[sample];
    const isCut = sampleEnd[sample] === END.truncated || sampleEnd[sample] === END.broken;
    if (isCut || !runsIt[sampleThread[sample]] || classes[stack] === OUTSIDE) continue;
    const own = selection.weightOf(sample);
    weight += own;
    if (classes[stack] === IN_PUMP) continue;
    const root = roots[classes[stack] - FIRST_ROOT];
    const leaf = profile.stackFunction(stack);
    root.weight += own;
    root.count += sampleCount[sample];
    root.self.set(leaf, (root.self.get(leaf) ?? 0) + own);
  }
  return { pump, weight, roots: roots.sort((a, b) => b.weight - a.weight) };
}
