/** A view appears only if the profile has its data. */
import type { Profile } from "../data/profile";
import { EVENT, STATE } from "../data/schema";
import { LIVE_BYTES } from "../model/heap";
import { hasOwnLabels } from "../model/labels";
import { VIEWS, type ViewName } from "../state";

function isOfRtos(profile: Profile): boolean {
  return profile.property("fact", "rtos") !== undefined;
}

/** An RTOS's waits are only found at halts, and not timed. */
function hasTimedWaits(profile: Profile): boolean {
  const { sampleState, sampleDuration } = profile.columns;
  const isTimed = (state: number, sample: number): boolean =>
    state === STATE.blocked && sampleDuration[sample] > 0;
  return !isOfRtos(profile) && sampleState.includes(STATE.blocked) && sampleState.some(isTimed);
}

const NEEDS: Partial<Record<ViewName, (profile: Profile) => boolean>> = {
  source: ({ columns, facts }) =>
    columns.frameLine.some(Boolean) || Boolean(facts.listings?.length),
  roots: ({ facts }) => Boolean(facts.pumps?.length),
  waits: hasTimedWaits,
  spans: (profile) =>
    profile.facts.hasTimes && profile.columns.sampleEvent.includes(profile.findEvent(EVENT.spans)),
  labels: hasOwnLabels,
  heap: (profile) => profile.findEvent(LIVE_BYTES) >= 0,
  tasks: isOfRtos,
};

/** A difference has none of those: its two profiles have different lines, loops and times. */
export function offeredViews(profile: Profile): ViewName[] {
  return VIEWS.filter((view) => !NEEDS[view] || (!profile.facts.changes && NEEDS[view](profile)));
}
