/** How the walks of the selected samples ended. */
import type { Profile } from "../data/profile";
import { END, type Loss } from "../data/schema";
import type { Range } from "../state";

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
  const { losses } = profile.facts;
  return range ? losses.filter(({ timeNs }) => timeNs >= range.from && timeNs < range.to) : losses;
}

export function measureQuality(profile: Profile, chosen: Uint32Array, losses: Loss[]): Quality {
  const { sampleEnd, sampleGuessed, sampleCount } = profile.columns;
  const ends = Object.values(END).map(() => 0);
  let guessed = 0;
  for (const sample of chosen) {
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
