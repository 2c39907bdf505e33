/** A view appears only if the profile has its data. */
import type { Profile } from "../data/profile";
import { VIEWS, type ViewName } from "../state";

const NEEDS: Partial<Record<ViewName, (profile: Profile) => boolean>> = {
  source: ({ columns }) => columns.frameLine.some(Boolean),
  roots: ({ facts }) => Boolean(facts.pumps?.length),
};

/** A difference has none of those: its two profiles have different lines, loops and times. */
export function offeredViews(profile: Profile): ViewName[] {
  return VIEWS.filter((view) => !NEEDS[view] || (!profile.facts.changes && NEEDS[view](profile)));
}
