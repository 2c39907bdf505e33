/** Allocation sites and their margins of error, by the rules of src/analysis/heap_sites.c. */
import type { Profile } from "../data/profile";
import { CODE, NO_STACK, TRAIT } from "../data/schema";
import { findPeriods, KEY_PERIOD } from "./heap";
import type { Selection } from "./selection";
import type { Shape } from "./shape";

/** By site. Only bytes have variances that mean anything. */
export interface SiteFigures {
  weights: Float64Array;
  variances: Float64Array;
}

/**
 * By stack: its innermost function outside the allocator and the standard library; failing that,
 * outside the allocator; failing that, its innermost.
 */
export function findSites(profile: Profile, { frameShown, leafFrame }: Shape): Uint32Array {
  const { stackFrame, frameKind, frameFunction } = profile.columns;
  const [own, callers, isManaged] = [0, 1, 2].map(() => new Uint32Array(profile.stackCount));
  for (let stack = 1; stack < profile.stackCount; stack++) {
    const [frame, above] = [stackFrame[stack], profile.stackCaller[stack]];
    const [fn, kind] = [frameFunction[frame], frameKind[frame]];
    const isCode = frameShown[frame] && kind !== CODE.marker && kind !== CODE.kernel;
    const isCaller = isCode && !profile.hasTrait(fn, TRAIT.allocator);
    const foreign = TRAIT.standard | (isManaged[above] ? TRAIT.interpreter : TRAIT.startup);
    callers[stack] = isCaller ? fn : callers[above];
    own[stack] = isCaller && !profile.hasTrait(fn, foreign) ? fn : own[above];
    isManaged[stack] = isManaged[above] | Number(isCode && kind === CODE.managed);
  }
  return own.map(
    (fn, stack) => fn || callers[stack] || frameFunction[leafFrame[stack]] || NO_STACK,
  );
}

export function weighSites(
  profile: Profile,
  sites: Uint32Array,
  selection: Selection,
): SiteFigures {
  const { sampleStack, sampleLabels } = profile.columns;
  const periods = findPeriods(profile);
  const [weights, variances] = [0, 1].map(() => new Float64Array(profile.functionCount));
  for (const sample of selection.samples) {
    const [site, weight] = [sites[sampleStack[sample]], selection.weightOf(sample)];
    weights[site] += weight;
    variances[site] += Math.abs(weight) * Math.max(0, periods[sampleLabels[sample]]);
  }
  return { weights, variances };
}

/** 0 if every allocation was taken, and -1 if the profile does not say. */
export function longestPeriod(profile: Profile): number {
  const stated = Number(profile.property("fact", KEY_PERIOD) ?? -1);
  return findPeriods(profile).reduce((a, b) => Math.max(a, b), stated);
}

/** The true number of bytes lies this near their estimate, at least 19 times in 20. */
export function marginOf(variance: number, period: number): number {
  return Math.ceil(2 * period + 2 * Math.sqrt(variance + period ** 2 / 4));
}
