/** The cost of the handlers that the program found, within the present selection. */
import type { Pump } from "../data/schema";
import { type LoopPaths, PUMP } from "./loop_paths";
import type { Selection } from "./selection";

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

function weighPump(
  paths: LoopPaths,
  selection: Selection,
  pump: Pump,
  path: number,
  samples: Uint32Array,
): PumpCost {
  const { profile } = paths;
  const { sampleStack } = profile.columns;
  const roots = pump.roots.map((found) => {
    const { function: fn, via, inner } = found;
    const root: RootCost = { fn, via, weight: 0, count: 0, self: new Map() };
    const rootPath = paths.findRoot(path, found);
    const own = paths.samplesUnder(rootPath, samples);
    for (const sample of own) {
      const leaf = profile.stackFunction(sampleStack[sample]);
      const weight = selection.weightOf(sample);
      root.weight += weight;
      root.count += selection.countOf(sample);
      root.self.set(leaf, (root.self.get(leaf) ?? 0) + weight);
    }
    if (inner) {
      const innerPath = paths.findPump(rootPath, inner);
      const inside = paths.samplesUnder(innerPath, own);
      root.inner = weighPump(paths, selection, inner, innerPath, inside);
    }
    return root;
  });
  const weight = samples.reduce((sum, sample) => sum + selection.weightOf(sample), 0);
  return { pump, weight, roots: roots.sort((a, b) => b.weight - a.weight) };
}

/** The loops that ran, largest first. */
export function weighLoops(loops: LoopPaths[], selection: Selection): PumpCost[] {
  return loops
    .map((paths) =>
      weighPump(paths, selection, paths.pump, PUMP, paths.samplesUnder(PUMP, selection.samples)),
    )
    .filter(({ weight }) => weight)
    .sort((a, b) => b.weight - a.weight);
}
