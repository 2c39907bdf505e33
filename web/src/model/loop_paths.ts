/**
 * The call paths under one event loop. A root or a dispatcher is one path, not every call of its
 * function; the program says which by its number of samples in the whole profile.
 */
import type { Profile } from "../data/profile";
import { END, type Pump } from "../data/schema";
import { marksOf, type Sieve } from "./selection";

/** The path of the loop itself; 0 is none. */
export const PUMP = 1;

interface Path {
  fn: number;
  /** One of the frames that end it. */
  frame: number;
  caller: number;
  count: number;
  /** By function. */
  callees?: Map<number, number>;
}

export class LoopPaths {
  /** A caller comes before its callees. */
  private readonly paths: Path[];
  private readonly pathOfStack: Uint32Array;
  private readonly runsLoop: Uint8Array;

  constructor(
    readonly profile: Profile,
    readonly pump: Pump,
  ) {
    this.paths = [0, pump.function].map((fn) => ({ fn, frame: 0, caller: 0, count: 0 }));
    this.pathOfStack = new Uint32Array(profile.stackCount);
    this.runsLoop = marksOf(pump.threads, profile.facts.threads.length);
    this.placeStacks();
    this.countSamples();
  }

  findRoot(pumpPath: number, { function: fn, via, count }: Pump["roots"][number]): number {
    return this.find(this.callee(pumpPath, via || fn), fn, count);
  }

  /** Recursion can give two paths the same samples; the one that calls the roots is meant. */
  findPump(rootPath: number, { function: fn, count, roots }: Pump): number {
    const callsRoots = (path: number): boolean =>
      roots.every((root) => this.callee(path, root.via || root.function) > 0);
    return this.find(rootPath, fn, count, callsRoots);
  }

  frameOf(path: number): number {
    return this.paths[path].frame;
  }

  /** Keeps the samples of the loop's threads at or under a path. */
  sieve(top: number): Sieve {
    const isUnder = marksOf(this.under(top), this.paths.length);
    return { keeps: (sample) => isUnder[this.pathOfSample(sample)] === 1 };
  }

  samplesUnder(top: number, samples: Uint32Array): Uint32Array {
    const sieve = this.sieve(top);
    return samples.filter((sample) => sieve.keeps(sample));
  }

  private callee(path: number, fn: number): number {
    return this.paths[path].callees?.get(fn) ?? 0;
  }

  /** The outermost path to a function, at or under `top`, whose samples are nearest to `count`. */
  private find(top: number, fn: number, count: number, suits?: (path: number) => boolean): number {
    let [found, leastGap] = [0, Infinity];
    for (const path of this.under(top)) {
      const gap = Math.abs(this.paths[path].count - count);
      if (this.paths[path].fn !== fn || gap >= leastGap) continue;
      if (!suits || suits(path)) [found, leastGap] = [path, gap];
    }
    return found;
  }

  /** Level by level, from `top` itself. */
  private under(top: number): number[] {
    const found = top ? [top] : [];
    for (const path of found) this.paths[path].callees?.forEach((callee) => found.push(callee));
    return found;
  }

  /** Stacks that are cut short count for no loop. */
  private pathOfSample(sample: number): number {
    const { sampleStack, sampleThread, sampleEnd } = this.profile.columns;
    const isCut = sampleEnd[sample] === END.truncated || sampleEnd[sample] === END.broken;
    return !isCut && this.runsLoop[sampleThread[sample]]
      ? this.pathOfStack[sampleStack[sample]]
      : 0;
  }

  /** All that lies under the pump but in none of its handlers is the pump's own path. */
  private placeStacks(): void {
    const { profile, pump, pathOfStack } = this;
    const called = new Set(pump.roots.map((root) => root.via || root.function));
    for (let stack = 1; stack < profile.stackCount; stack++) {
      const caller = profile.stackCaller[stack];
      const fn = profile.stackFunction(stack);
      const above = pathOfStack[caller];
      const startsRoot = profile.stackFunction(caller) === pump.function && called.has(fn);
      if (above > PUMP || startsRoot) pathOfStack[stack] = this.extend(above, stack);
      else pathOfStack[stack] = fn === pump.function ? PUMP : above;
    }
  }

  private extend(caller: number, stack: number): number {
    const [fn, frame] = [this.profile.stackFunction(stack), this.profile.columns.stackFrame[stack]];
    const callees = (this.paths[caller].callees ??= new Map<number, number>());
    if (!callees.has(fn)) callees.set(fn, this.paths.push({ fn, frame, caller, count: 0 }) - 1);
    return this.callee(caller, fn);
  }

  private countSamples(): void {
    const { paths, profile } = this;
    const { sampleEvent, sampleCount } = profile.columns;
    sampleCount.forEach((count, sample) => {
      if (profile.facts.events[sampleEvent[sample]].shown) {
        paths[this.pathOfSample(sample)].count += count;
      }
    });
    for (let path = paths.length - 1; path > PUMP; path--) {
      paths[paths[path].caller].count += paths[path].count;
    }
  }
}
