/** The cost of the handlers that the program found, within the present selection. */
import { BLOCKED_MARKER, type Profile } from "../data/profile";
import { NO_STACK, type Pump, TRAIT } from "../data/schema";
import { sumOf } from "./groups";
import { type LoopPaths, PUMP } from "./loop_paths";
import type { Selection, Sieve } from "./selection";
import type { Shape } from "./shape";

/** A function's self cost under a root, or else the time that was blocked in it. */
export interface HotSpot {
  fn: number;
  isBlocked: boolean;
  weight: number;
}

export interface RootCost {
  /** As `handler` of the state. */
  address: number[];
  fn: number;
  via: number;
  /** False if a filter has hidden its frame. */
  isShown: boolean;
  weight: number;
  count: number;
  /** Largest first. */
  hot: HotSpot[];
  inner?: PumpCost;
}

export interface PumpCost {
  pump: Pump;
  weight: number;
  /** Largest first. */
  roots: RootCost[];
}

/** Keeps just the samples that a row of Roots counts. */
export interface Handler extends Sieve {
  fn: number;
}

export function findHandler(loops: LoopPaths[], [loop, ...indexes]: number[]): Handler | null {
  const paths = loops.at(loop);
  let [pump, path] = [paths?.pump, PUMP];
  for (const [level, index] of indexes.entries()) {
    const root = pump?.roots.at(index);
    if (!paths || !root) break;
    path = paths.findRoot(path, root);
    if (level === indexes.length - 1) return { fn: root.function, ...paths.sieve(path) };
    pump = root.inner;
    if (pump) path = paths.findPump(path, pump);
  }
  return null;
}

export class RootWeigher {
  constructor(
    private readonly profile: Profile,
    private readonly shape: Shape,
    private readonly selection: Selection,
  ) {}

  /** The loops that ran, largest first. */
  loops(loops: LoopPaths[]): PumpCost[] {
    return loops
      .map((paths, loop) => this.pump(paths, paths.pump, PUMP, this.selection.samples, [loop]))
      .filter(({ weight }) => weight)
      .sort((a, b) => b.weight - a.weight);
  }

  private pump(
    paths: LoopPaths,
    pump: Pump,
    path: number,
    among: Uint32Array,
    above: number[],
  ): PumpCost {
    const samples = paths.samplesUnder(path, among);
    const roots = pump.roots.map((found, index): RootCost => {
      const { function: fn, via, inner } = found;
      const address = [...above, index];
      const rootPath = paths.findRoot(path, found);
      const own = paths.samplesUnder(rootPath, samples);
      return {
        address,
        fn,
        via,
        isShown: this.shape.frameShown[paths.frameOf(rootPath)] === 1,
        weight: this.weightOf(own),
        count: sumOf(own, (sample) => this.selection.countOf(sample)),
        hot: this.hotSpots(own, fn),
        inner: inner && this.pump(paths, inner, paths.findPump(rootPath, inner), own, address),
      };
    });
    roots.sort((a, b) => b.weight - a.weight);
    return { pump, weight: this.weightOf(samples), roots };
  }

  private weightOf(samples: Uint32Array): number {
    return sumOf(samples, (sample) => this.selection.weightOf(sample));
  }

  private hotSpots(samples: Uint32Array, root: number): HotSpot[] {
    const ofStack = new Map<number, HotSpot>();
    const spots = new Map<number, HotSpot>();
    for (const sample of samples) {
      const stack = this.profile.columns.sampleStack[sample];
      let spot = ofStack.get(stack);
      if (!spot) {
        const like = this.spotOf(stack, root);
        const key = like.isBlocked ? -like.fn : like.fn;
        spots.set(key, (spot = spots.get(key) ?? like));
        ofStack.set(stack, spot);
      }
      spot.weight += this.selection.weightOf(sample);
    }
    return [...spots.values()].sort((a, b) => b.weight - a.weight);
  }

  /**
   * A wait is in the outermost of the calls into the standard library that it ends in, or else in
   * the function that entered the kernel.
   */
  private spotOf(stack: number, root: number): HotSpot {
    const { profile, shape } = this;
    const leaf = profile.columns.frameFunction[shape.leafFrame[stack]] || NO_STACK;
    if (profile.name(leaf) !== BLOCKED_MARKER) return { fn: leaf, isBlocked: false, weight: 0 };
    const functions = shape.userFunctionsOf(stack);
    const own = functions.findIndex((fn) => fn === root || !profile.hasTrait(fn, TRAIT.standard));
    return { fn: functions.at(Math.max(0, own - 1)) ?? root, isBlocked: true, weight: 0 };
  }
}
