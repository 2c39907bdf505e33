/** The search box: text to find in names, whatever its case, or a /regular expression/. */
import type { Profile } from "../data/profile";
import type { WeighedTree } from "./call_node";

export interface Search {
  /** 1 for each function whose name or module matches; null if there is nothing to look for. */
  matches: Uint8Array | null;
  /** What is wrong with the expression. */
  problem?: string;
}

/** Throws if the expression is bad. */
function matcherOf(query: string): (text: string) => boolean {
  const parts = /^\/(.+)\/([gimsu]*)$/.exec(query);
  const expression = parts && new RegExp(parts[1], parts[2]);
  const lower = query.toLowerCase();
  return (text) => (expression ? text.search(expression) >= 0 : text.toLowerCase().includes(lower));
}

function markFunctions(profile: Profile, matches: (text: string) => boolean): Uint8Array {
  const inModule = profile.facts.modules.map((module) => matches(module.name));
  const found = new Uint8Array(profile.functionCount);
  for (let fn = 1; fn < found.length; fn++) {
    found[fn] = Number(inModule[profile.columns.functionModule[fn]] || matches(profile.name(fn)));
  }
  return found;
}

export function searchFunctions(profile: Profile, query: string): Search {
  try {
    return { matches: query.trim() ? markFunctions(profile, matcherOf(query.trim())) : null };
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return { matches: null, problem: error.message.replace(/^.*: /, "").toLowerCase() };
  }
}

/** The nodes of the marked functions that have samples. A recursion counts once. */
export function placesOf({ tree, total }: WeighedTree, functions: Uint8Array): number[] {
  return [...tree.outermost().nodes.filter((node) => functions[tree.fn[node]] && total.has(node))];
}

/** Of each function's places, the costliest. */
export function largestPlaces({ tree, total }: WeighedTree, places: number[]): number[] {
  const largest = new Map<number, number>();
  for (const node of places) {
    const other = largest.get(tree.fn[node]);
    if (!other || total.size[node] > total.size[other]) largest.set(tree.fn[node], node);
  }
  return [...largest.values()];
}
