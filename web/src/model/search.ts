/** The search box: text to find in names, whatever its case, or a /regular expression/. */
import type { Profile } from "../data/profile";

function matcherOf(query: string): (text: string) => boolean {
  const source = /^\/(.+)\/$/.exec(query)?.[1];
  if (source) {
    try {
      const expression = new RegExp(source);
      return (text) => expression.test(text);
    } catch {
      // It may be half typed, or a path: look for it as it stands.
    }
  }
  const lower = query.toLowerCase();
  return (text) => text.toLowerCase().includes(lower);
}

/** 1 for each function whose name or module matches. */
export function searchFunctions(profile: Profile, query: string): Uint8Array {
  const matches = matcherOf(query);
  const inModule = profile.facts.modules.map((module) => matches(module.name));
  const found = new Uint8Array(profile.functionCount);
  for (let fn = 1; fn < found.length; fn++) {
    found[fn] = Number(inModule[profile.columns.functionModule[fn]] || matches(profile.name(fn)));
  }
  return found;
}
