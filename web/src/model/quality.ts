/** How the walks of the selected samples ended. */
import type { Profile } from "../data/profile";
import { END, type Loss } from "../data/schema";
import { ALL_TIME, type Range } from "../state";

export interface Quality {
  samples: number;
  /** The samples that have a user context: what the shares of stacks are taken of. */
  walked: number;
  /** By how the walk ended. */
  ends: number[];
  guessed: number;
  lost: number;
  throttledNs: number;
}

export function lossesIn(profile: Profile, range: Range | null): Loss[] {
  const { from, to } = range ?? ALL_TIME;
  return profile.facts.losses.filter(({ timeNs }) => timeNs >= from && timeNs < to);
}

/** What losses are set against. Nobody knows their threads or stacks, so no other choice counts. */
export function countArrived(profile: Profile, events: number[], range: Range | null): number {
  const { sampleEvent, sampleCount } = profile.columns;
  const { from, to } = range ?? ALL_TIME;
  let count = 0;
  for (let i = profile.sampleAt(from), end = profile.sampleAt(to); i < end; i++) {
    if (events.includes(sampleEvent[i])) count += sampleCount[i];
  }
  return count;
}

export function measureQuality(profile: Profile, chosen: Uint32Array, losses: Loss[]): Quality {
  const { sampleEnd, sampleGuessed, sampleCount } = profile.columns;
  const ends = Object.values(END).map(() => 0);
  let guessed = 0;
  for (let i = 0; i < chosen.length; i++) {
    const sample = chosen[i];
    ends[sampleEnd[sample]] += sampleCount[sample];
    guessed += sampleGuessed[sample] * sampleCount[sample];
  }
  const samples = ends.reduce((a, b) => a + b);
  return {
    samples,
    walked: samples - ends[END.kernelOnly],
    ends,
    guessed,
    lost: losses.reduce((total, loss) => total + loss.count, 0),
    throttledNs: losses.reduce((total, loss) => total + loss.throttledNs, 0),
  };
}

const TOLERABLE_SHARE = 0.01;

/** Whether so many samples are cut short or lost that a reader should be told at once. */
export function isDoubtful(profile: Profile): boolean {
  const chosen = new Uint32Array(profile.sampleTime.length).map((_, sample) => sample);
  const { walked, ends, lost } = measureQuality(profile, chosen, profile.facts.losses);
  return ends[END.truncated] + ends[END.broken] + lost > TOLERABLE_SHARE * walked;
}
