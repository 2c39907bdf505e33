/** The cost of the handlers that the program found, within the present selection. */
import type { Profile } from "../data/profile";
import { END, type Pump } from "../data/schema";
import { marksOf, type Selection } from "./selection";

export interface RootCost {
  fn: number;
  via: number;
  weight: number;
  count: number;
  /** By function: its self cost under this root. */
  self: Map<number, number>;
  inner?: PumpCost;
}

export interface PumpCost {
  pump: Pump;
  weight: number;
  /** Largest first. */
  roots: RootCost[];
}

/** By stack. Only what lies under the pump is in a branch or a root. */
interface Places {
  inPump: Uint8Array;
  /** One more than the index of the root that the pump's callee leads to, or 0. */
  branch: Uint32Array;
  inRoot: Uint8Array;
}

function placeStacks(profile: Profile, pump: Pump): Places {
  const branchOf = new Uint32Array(profile.functionCount);
  pump.roots.forEach((root, index) => (branchOf[root.via || root.function] = index + 1));
  const inPump = new Uint8Array(profile.stackCount);
  const branch = new Uint32Array(profile.stackCount);
  const inRoot = new Uint8Array(profile.stackCount);
  for (let stack = 1; stack < profile.stackCount; stack++) {
    const caller = profile.stackCaller[stack];
    const fn = profile.stackFunction(stack);
    inPump[stack] = inPump[caller] || Number(fn === pump.function);
    const isCallee = profile.stackFunction(caller) === pump.function;
    branch[stack] = branch[caller] || (isCallee ? branchOf[fn] : 0);
    if (!branch[stack]) continue;
    inRoot[stack] = inRoot[caller] || Number(fn === pump.roots[branch[stack] - 1].function);
  }
  return { inPump, branch, inRoot };
}

function weighPump(
  profile: Profile,
  selection: Selection,
  pump: Pump,
  samples: Uint32Array,
): PumpCost {
  const { sampleStack, sampleCount } = profile.columns;
  const { inPump, branch, inRoot } = placeStacks(profile, pump);
  const inside = samples.filter((sample) => inPump[sampleStack[sample]]);
  const lists = pump.roots.map((): number[] => []);
  for (const sample of inside) {
    if (inRoot[sampleStack[sample]]) lists[branch[sampleStack[sample]] - 1].push(sample);
  }
  const roots = pump.roots.map(({ function: fn, via, inner }, index) => {
    const root: RootCost = { fn, via, weight: 0, count: 0, self: new Map() };
    for (const sample of lists[index]) {
      const leaf = profile.stackFunction(sampleStack[sample]);
      const weight = selection.weightOf(sample);
      root.weight += weight;
      root.count += sampleCount[sample];
      root.self.set(leaf, (root.self.get(leaf) ?? 0) + weight);
    }
    root.inner = inner && weighPump(profile, selection, inner, Uint32Array.from(lists[index]));
    return root;
  });
  const weight = inside.reduce((sum, sample) => sum + selection.weightOf(sample), 0);
  return { pump, weight, roots: roots.sort((a, b) => b.weight - a.weight) };
}

/** The loops that ran, largest first. Stacks that are cut short count for none of them. */
export function weighLoops(profile: Profile, selection: Selection): PumpCost[] {
  const { sampleThread, sampleEnd } = profile.columns;
  const whole = selection.samples.filter(
    (sample) => sampleEnd[sample] !== END.truncated && sampleEnd[sample] !== END.broken,
  );
  return (profile.facts.pumps ?? [])
    .map((pump) => {
      const runsIt = marksOf(pump.threads, profile.facts.threads.length);
      const own = whole.filter((sample) => runsIt[sampleThread[sample]]);
      return weighPump(profile, selection, pump, own);
    })
    .filter(({ weight }) => weight)
    .sort((a, b) => b.weight - a.weight);
}
