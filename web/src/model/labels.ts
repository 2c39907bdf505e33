/** The keys and values that samples carry: what --where and `--by label:KEY` make of them. */
import type { Profile } from "../data/profile";
import { KEY, type Label } from "../data/schema";
import { type Cost, NO_COST } from "./costs";
import { gather } from "./forest";
import { groupBy } from "./groups";
import { KEY_PERIOD } from "./heap";
import type { Selection, Sieve } from "./selection";

/** These only link rows, or say how they were sampled. */
const BOOKKEEPING: string[] = [KEY.woke, KEY.unfinished, KEY_PERIOD, "heap_handed_on"];
/** These have views of their own. */
const SHOWN_ELSEWHERE: string[] = [...Object.values(KEY), "core"];

export interface LabelCost extends Label {
  cost: Cost;
}

export function isForReaders({ key }: Label): boolean {
  return !BOOKKEEPING.includes(key);
}

export function hasOwnLabels(profile: Profile): boolean {
  return profile.columns.labelKey.some((_, set) => {
    const label = profile.label(set);
    return set && isForReaders(label) && !SHOWN_ELSEWHERE.includes(label.key);
  });
}

/** By set: whether it holds one of the labels. */
function setsHolding(profile: Profile, labels: Label[]): Uint8Array {
  const { labelNext } = profile.columns;
  const holds = new Uint8Array(labelNext.length);
  for (let set = 1; set < holds.length; set++) {
    const { key, value } = profile.label(set);
    holds[set] = holds[labelNext[set]] | +labels.some((l) => l.key === key && l.value === value);
  }
  return holds;
}

/** Any value of one key will do, and every key must have one. */
export function labelSieve(profile: Profile, wanted: Label[]): Sieve {
  const { sampleLabels } = profile.columns;
  const byKey = [...groupBy(wanted, ({ key }) => key).values()];
  const required = byKey.map((labels) => setsHolding(profile, labels));
  return { keeps: (sample) => required.every((holds) => holds[sampleLabels[sample]]) };
}

export function labelCosts(profile: Profile, selection: Selection): LabelCost[] {
  const { sampleLabels, labelNext } = profile.columns;
  const sets = Uint32Array.from(selection.samples, (sample) => sampleLabels[sample]);
  const bySet = (valueOf: (sample: number) => number): Float64Array =>
    gather(Float64Array.from(selection.samples, valueOf), sets, labelNext.length);
  const weights = bySet((sample) => selection.weightOf(sample));
  const counts = bySet((sample) => selection.countOf(sample));

  const found = new Map<string, LabelCost>();
  for (let set = labelNext.length - 1; set > 0; set--) {
    weights[labelNext[set]] += weights[set];
    counts[labelNext[set]] += counts[set];
    const label = profile.label(set);
    if (!(weights[set] || counts[set]) || !isForReaders(label)) continue;
    const id = JSON.stringify(label);
    const row = found.get(id) ?? { ...label, cost: { ...NO_COST } };
    row.cost.weight += weights[set];
    row.cost.count += counts[set];
    found.set(id, row);
  }
  return [...found.values()];
}
