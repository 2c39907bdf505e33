/** What --no-idle leaves out, by the rules of src/query/filter/idle.h. */
import type { Profile } from "../data/profile";
import { EVENT, STATE, TRAIT } from "../data/schema";
import type { Range } from "../state";
import { type Sieve, weightWithin } from "./selection";

const LEAST_AWAITED_NS = 2e6;

/** By stack: a number for its functions up to a call that may await work; or 0. */
function findCalls(profile: Profile): Uint32Array {
  const calls = new Uint32Array(profile.stackCount);
  const paths = new Uint32Array(profile.stackCount);
  const known = new Map<number, number>();
  for (let stack = 1; stack < calls.length; stack++) {
    const [caller, fn] = [profile.stackCaller[stack], profile.stackFunction(stack)];
    const key = paths[caller] * profile.functionCount + fn;
    known.set(key, (paths[stack] = known.get(key) ?? stack));
    calls[stack] = calls[caller] || (profile.hasTrait(fn, TRAIT.awaitsWork) ? paths[stack] : 0);
  }
  return calls;
}

function forEachTime(
  profile: Profile,
  range: Range | null,
  take: (sample: number, ns: number) => void,
): void {
  const { sampleEvent, sampleDuration } = profile.columns;
  const first = range ? profile.sampleAt(range.from) : 0;
  const end = range ? profile.sampleAt(range.to) : sampleEvent.length;
  for (let i = 0; i < end; i++) {
    const { unit, scale } = profile.facts.events[sampleEvent[i]];
    const isOver = range && i < first && profile.sampleTime[i] + sampleDuration[i] <= range.from;
    if (!isOver && unit === "nanoseconds") take(i, weightWithin(profile, i, range) / scale);
  }
}

export class Idleness implements Sieve {
  /** 1 for each thread that is left out whole. */
  readonly threads: Uint8Array;
  private readonly calls: Uint32Array;
  /** By thread: the one of `calls` in which it awaits work. */
  private readonly places: (number | undefined)[];

  constructor(
    private readonly profile: Profile,
    asked: Range | null,
  ) {
    const { facts, columns } = profile;
    const times = facts.threads.map(() => new Float64Array(Object.keys(STATE).length));
    const blockedIn = facts.threads.map(() => new Map<number, number>());
    const awaited = new Float64Array(facts.threads.length);
    this.calls = findCalls(profile);
    forEachTime(profile, facts.hasTimes ? asked : null, (sample, ns) => {
      const [thread, call] = [columns.sampleThread[sample], this.blockingCall(sample)];
      const event = facts.events[columns.sampleEvent[sample]];
      if (event.name === EVENT.wakeups) awaited[thread] += ns;
      if (event.context) return;
      times[thread][columns.sampleState[sample]] += ns;
      if (call) blockedIn[thread].set(call, (blockedIn[thread].get(call) ?? 0) + ns);
    });
    this.threads = Uint8Array.from(times, (own, thread) =>
      Number(own[STATE.running] * 100 < own[STATE.blocked] && awaited[thread] < LEAST_AWAITED_NS),
    );
    this.places = times.map((own, thread) => {
      const whole = own.reduce((sum, ns) => sum + ns);
      return [...blockedIn[thread]].find(([, ns]) => 2 * ns > whole)?.[0];
    });
  }

  keeps(sample: number): boolean {
    if (this.profile.isIdle(sample)) return false;
    const thread = this.profile.columns.sampleThread[sample];
    return !this.threads[thread] && this.blockingCall(sample) !== this.places[thread];
  }

  private blockingCall(sample: number): number {
    const { sampleState, sampleStack } = this.profile.columns;
    return sampleState[sample] === STATE.blocked ? this.calls[sampleStack[sample]] : 0;
  }
}
