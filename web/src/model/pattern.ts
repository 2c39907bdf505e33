/** Names functions as the command line does: by a whole name, or as NAME@FILE or NAME@MODULE. */
import type { Profile } from "../data/profile";

function named(profile: Profile, name: string): number[] {
  const found = [];
  for (let fn = 1; fn < profile.functionCount; fn++) {
    if ([profile.name(fn), profile.fullName(fn), profile.linkageName(fn)].includes(name)) {
      found.push(fn);
    }
  }
  return found;
}

function placesOf(profile: Profile, fn: number): string[] {
  const file = profile.place(profile.columns.functionFile[fn], 0);
  return [file, profile.module(fn).name, profile.definition(fn)].filter(Boolean);
}

export function findFunctions(profile: Profile, pattern: string): number[] {
  const exact = named(profile, pattern);
  const at = pattern.lastIndexOf("@");
  if (exact.length || at < 0) return exact;
  const place = pattern.slice(at + 1);
  return named(profile, pattern.slice(0, at)).filter((fn) => placesOf(profile, fn).includes(place));
}

/** The plainest pattern that finds this function alone; failing that, its name. */
export function spellFunction(profile: Profile, fn: number): string {
  const name = profile.name(fn);
  const placed = placesOf(profile, fn).map((place) => `${name}@${place}`);
  const candidates = [name, profile.fullName(fn), ...placed, profile.linkageName(fn)];
  return candidates.find((pattern) => findFunctions(profile, pattern).length === 1) ?? name;
}
