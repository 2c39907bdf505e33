/** Which function an allocation is charged to, by the rules of src/analysis/heap_sites.c. */
import type { Profile } from "../data/profile";
import { CODE, NO_STACK, TRAIT } from "../data/schema";
import type { Shape } from "./shape";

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
