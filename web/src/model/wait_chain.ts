/** The chain behind one wait, by the rules of src/analysis/offcpu/wait_chain.c. */
import type { Profile } from "../data/profile";
import { STATE } from "../data/schema";
import { ALL_TIME, type Range } from "../state";
import { groupBy, sumOf } from "./groups";
import { weightWithin } from "./selection";
import type { Shape } from "./shape";
import { placeOf, type WholeWait } from "./waits";

const MOST_LINKS = 8;
const MOST_ACTIVITIES = 4;
/** The chain goes on through a wait of the waker's that covers this much of the time. */
const LEAST_COVER = 1 / 4;
/** Beside waits, the clock is always the first event. */
const CLOCK = 0;

export interface Activity {
  state: number;
  /** A function; when blocked, with its callers. */
  place: number[];
  object: string;
  weight: number;
}

export interface ChainLink {
  wait: WholeWait;
  /** The part of it during which all earlier links waited too. */
  window: Range;
  /** What its waker did in that window, largest first. */
  meanwhile: Activity[];
}

function overlap(a: Range, b: Range): Range {
  return { from: Math.max(a.from, b.from), to: Math.min(a.to, b.to) };
}

function lengthOf({ from, to }: Range): number {
  return to - from;
}

/** Whatever is selected, since the choices that lead to a wait mostly leave its waker out. */
function samplesWithin(profile: Profile, thread: number, { from, to }: Range): number[] {
  const { sampleThread, sampleState, sampleEvent, sampleDuration } = profile.columns;
  const found = [];
  for (let i = 0, end = profile.sampleAt(to); i < end; i++) {
    if (sampleThread[i] !== thread) continue;
    const time = profile.sampleTime[i];
    const runs = sampleState[i] === STATE.running;
    if (runs ? sampleEvent[i] === CLOCK && time >= from : time + sampleDuration[i] > from)
      found.push(i);
  }
  return found;
}

export class ChainFollower {
  constructor(
    private readonly profile: Profile,
    private readonly shape: Shape,
    private readonly wholes: Map<number, WholeWait>,
  ) {}

  follow(first: WholeWait): ChainLink[] {
    const { profile } = this;
    const links: ChainLink[] = [];
    for (let wait: WholeWait | undefined = first; wait && links.length < MOST_LINKS; ) {
      const window = overlap(links.at(-1)?.window ?? ALL_TIME, wait);
      const { wakeup } = wait;
      const samples: number[] =
        wakeup === undefined
          ? []
          : samplesWithin(profile, profile.columns.sampleThread[wakeup], window);
      links.push({ wait, window, meanwhile: this.activities(samples, window) });
      wait = this.covering(samples, window);
    }
    return links;
  }

  /** The longest of the waits among some samples, if it covers enough of the window. */
  private covering(samples: number[], window: Range): WholeWait | undefined {
    const cover = (wait: WholeWait): number => lengthOf(overlap(window, wait));
    return samples
      .flatMap((sample) => this.wholes.get(sample) ?? [])
      .filter((wait) => cover(wait) >= LEAST_COVER * lengthOf(window))
      .sort((a, b) => cover(b) - cover(a))
      .at(0);
  }

  private activityOf(sample: number, window: Range): Activity {
    const { profile } = this;
    const { sampleStack, sampleState } = profile.columns;
    const wait = this.wholes.get(sample);
    const place = placeOf(profile, this.shape, sampleStack[wait?.sample ?? sample]);
    return {
      state: sampleState[sample],
      place: wait ? place : place.slice(0, 1),
      object: wait?.object ?? "",
      weight: weightWithin(profile, sample, window),
    };
  }

  private activities(samples: number[], window: Range): Activity[] {
    const all = samples.map((sample) => this.activityOf(sample, window));
    const alike = groupBy(all, ({ state, place, object }) => `${state} ${place.join()} ${object}`);
    return Array.from(alike.values(), (own) => ({
      ...own[0],
      weight: sumOf(own, ({ weight }) => weight),
    }))
      .filter(({ weight }) => weight)
      .sort((a, b) => b.weight - a.weight)
      .slice(0, MOST_ACTIVITIES);
  }
}
