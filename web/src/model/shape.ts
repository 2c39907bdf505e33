/**
 * What the filters make of the stacks. The rules are those of src/query/filter/select.c: focus and
 * ignore look at whole stacks, and only then are frames hidden.
 */
import type { Profile } from "../data/profile";
import { CODE, type Listing } from "../data/schema";
import type { Filter, State } from "../state";
import { findFunctions } from "./pattern";

/** 1 for each function that a filter of that action names; null if there is no such filter. */
function marked(profile: Profile, filters: Filter[], action: Filter["action"]): Uint8Array | null {
  const own = filters.filter((filter) => filter.action === action);
  if (!own.length) return null;
  const marks = new Uint8Array(profile.functionCount);
  for (const { of, name } of own) {
    if (of === "function") for (const fn of findFunctions(profile, name)) marks[fn] = 1;
    else for (let fn = 1; fn < marks.length; fn++) marks[fn] |= +(profile.module(fn).name === name);
  }
  return marks;
}

function stacksHolding(profile: Profile, functions: Uint8Array): Uint8Array {
  const holds = new Uint8Array(profile.stackCount);
  for (let stack = 1; stack < holds.length; stack++) {
    holds[stack] = holds[profile.stackCaller[stack]] | functions[profile.stackFunction(stack)];
  }
  return holds;
}

export class Shape {
  /** By stack: whether its samples count. */
  readonly kept: Uint8Array;
  readonly frameShown: Uint8Array;
  /** By stack: its innermost frame that is shown, or 0. */
  readonly leafFrame: Uint32Array;

  constructor(
    private readonly profile: Profile,
    { filters, noInline, noKernel, noNative }: State,
  ) {
    const { frameFunction, frameInlined, frameKind, stackFrame } = profile.columns;
    const focused = marked(profile, filters, "focus");
    const ignored = marked(profile, filters, "ignore");
    const hidden = marked(profile, filters, "hide");

    const all = new Uint8Array(profile.stackCount).fill(1);
    const kept = focused ? stacksHolding(profile, focused) : all;
    const dropped = ignored && stacksHolding(profile, ignored);
    this.kept = dropped ? kept.map((keep, stack) => keep & ~dropped[stack]) : kept;

    // Folded stacks and perf's recordings have a language's frames only as generated code.
    const language = frameKind.includes(CODE.managed) ? CODE.managed : CODE.jit;
    this.frameShown = new Uint8Array(frameFunction.length).map((_, frame) => {
      const kind = frameKind[frame];
      const isPruned =
        (noInline && frameInlined[frame]) ||
        (noKernel && kind === CODE.kernel) ||
        (noNative && kind !== language && kind !== CODE.marker);
      return Number(!isPruned && !hidden?.[frameFunction[frame]]);
    });

    const leaf = (this.leafFrame = new Uint32Array(profile.stackCount));
    for (let stack = 1; stack < leaf.length; stack++) {
      const frame = stackFrame[stack];
      leaf[stack] = this.frameShown[frame] ? frame : leaf[profile.stackCaller[stack]];
    }
  }

  /** The frames of a stack that are shown, innermost first. */
  framesOf(stack: number): number[] {
    const { stackCaller, columns } = this.profile;
    const frames = [];
    for (; stack; stack = stackCaller[stack]) frames.push(columns.stackFrame[stack]);
    return frames.filter((frame) => this.frameShown[frame]);
  }

  /** The same as functions, less the kernel's and the marker of a wait. */
  userFunctionsOf(stack: number): number[] {
    const { profile } = this;
    const { frameKind, frameFunction } = profile.columns;
    return this.framesOf(stack)
      .filter((frame) => frameKind[frame] !== CODE.kernel && !profile.isWait(frameFunction[frame]))
      .map((frame) => frameFunction[frame]);
  }

  /** By frame: the first shown frame of `fn` on the same line, or 0 for other functions' frames. */
  linesOf(fn: number): Uint32Array {
    const { frameFunction, frameFile, frameLine } = this.profile.columns;
    const firsts = new Map<string, number>();
    return new Uint32Array(frameFunction.length).map((_, frame) => {
      if (frameFunction[frame] !== fn || !this.frameShown[frame]) return 0;
      const line = `${frameFile[frame]}:${frameLine[frame]}`;
      if (!firsts.has(line)) firsts.set(line, frame);
      return firsts.get(line) ?? 0;
    });
  }

  /** By frame: the first frame of its instruction, if it is shown and in the listing; or 0. */
  instructionsOf({ instructions }: Listing): Uint32Array {
    const firsts = new Uint32Array(this.frameShown.length);
    for (const { frames } of instructions) {
      for (const frame of frames) firsts[frame] = this.frameShown[frame] && frames[0];
    }
    return firsts;
  }
}
