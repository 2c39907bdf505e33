/** Who waited, on what, and who ended the wait: the figures of `cairn waits`. */
import type { Profile } from "../data/profile";
import { EVENT, KEY, STATE, TRAIT } from "../data/schema";
import type { Range } from "../state";
import { groupBy, sumOf } from "./groups";
import type { Selection } from "./selection";
import type { Shape } from "./shape";

/** As in src/analysis/offcpu/wait_place.h. */
const PLACE_CALLERS = 8;

/** A wait as it happened. A long one is recorded in pieces, and its waker in a row of its own. */
export interface WholeWait extends Range {
  /** Its last piece. */
  sample: number;
  object: string;
  /** The waker's row, if that is a thread of the profile. */
  wakeup?: number;
}

/** The selected part of a wait. */
export interface Wait {
  whole: WholeWait;
  stack: number;
  object: string;
  durationNs: number;
  /** More than the duration if it stands for others that were not sampled. */
  weight: number;
}

export interface WaitGroup {
  /** The function that waited, then its callers. */
  place: number[];
  object: string;
  weight: number;
  count: number;
  /** Longest first. */
  waits: Wait[];
}

function linkWakeups(profile: Profile, waits: Iterable<WholeWait>): void {
  const { sampleEvent, sampleThread } = profile.columns;
  const event = profile.findEvent(EVENT.wakeups);
  const rows = new Map<string, number>();
  sampleEvent.forEach((own, row) => {
    if (own === event)
      rows.set(`${profile.labelValue(row, KEY.woke)} ${profile.sampleTime[row]}`, row);
  });
  for (const wait of waits) {
    wait.wakeup = rows.get(`${profile.facts.threads[sampleThread[wait.sample]].tid} ${wait.to}`);
  }
}

/** By blocked sample. The rules are those of src/query/single_waits.c. */
export function findWholeWaits(profile: Profile): Map<number, WholeWait> {
  const { sampleState, sampleThread, sampleDuration, sampleStack } = profile.columns;
  const timesAreExact = profile.findEvent(EVENT.wakeups) >= 0;
  const areAlike = (a: number, b: number): boolean =>
    sampleStack[a] === sampleStack[b] &&
    profile.labelValue(a, KEY.object) === profile.labelValue(b, KEY.object);
  const latest = new Map<number, WholeWait>();
  const waits = new Map<number, WholeWait>();
  sampleState.forEach((state, sample) => {
    if (state !== STATE.blocked) return;
    const from = profile.sampleTime[sample];
    const last = latest.get(sampleThread[sample]);
    const touches = last?.to === from && last.to > last.from;
    const goesOn = touches && (timesAreExact || areAlike(last.sample, sample));
    const wait = goesOn ? last : { from, to: from, sample, object: "" };
    wait.to += sampleDuration[sample];
    wait.sample = sample;
    wait.object = profile.labelValue(sample, KEY.object) || wait.object;
    latest.set(sampleThread[sample], wait);
    waits.set(sample, wait);
  });
  linkWakeups(profile, waits.values());
  return waits;
}

/** The functions of a stack outside the kernel and the standard libraries, innermost first. */
export function placeOf(profile: Profile, shape: Shape, stack: number): number[] {
  return shape
    .userFunctionsOf(stack)
    .filter((fn) => !profile.hasTrait(fn, TRAIT.standard))
    .filter((fn, index, all) => fn !== all[index - 1])
    .slice(0, 1 + PLACE_CALLERS);
}

function selectedWaits(
  profile: Profile,
  wholes: Map<number, WholeWait>,
  selection: Selection,
): Wait[] {
  const waits: Wait[] = [];
  for (const [whole, pieces] of groupBy(selection.samples, (sample) => wholes.get(sample))) {
    if (!whole) continue;
    waits.push({
      whole,
      stack: profile.columns.sampleStack[pieces[pieces.length - 1]],
      object: pieces.reduce((last, piece) => profile.labelValue(piece, KEY.object) || last, ""),
      durationNs: sumOf(pieces, (piece) => selection.durationOf(piece)),
      weight: sumOf(pieces, (piece) => selection.weightOf(piece)),
    });
  }
  return waits.sort((a, b) => b.durationNs - a.durationNs);
}

/** By place and object. */
export function groupWaits(
  profile: Profile,
  wholes: Map<number, WholeWait>,
  shape: Shape,
  selection: Selection,
): WaitGroup[] {
  const waits = selectedWaits(profile, wholes, selection);
  const stacks = new Set(waits.map(({ stack }) => stack));
  const places = new Map([...stacks].map((stack) => [stack, placeOf(profile, shape, stack)]));
  const groups = groupBy(
    waits,
    ({ stack, object }) => `${places.get(stack)?.join() ?? ""} ${object}`,
  );
  return Array.from(groups.values(), (own) => ({
    place: places.get(own[0].stack) ?? [],
    object: own[0].object,
    weight: sumOf(own, ({ weight }) => weight),
    count: Math.round(
      sumOf(own, (wait) => Math.max(1, wait.durationNs && wait.weight / wait.durationNs)),
    ),
    waits: own,
  }));
}
