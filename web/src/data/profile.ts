/** The profile as the page holds it. Nothing changes it after loading. */
import { countLeading } from "./bisect";
import { CODE, type Columns, type Facts, type Label, type Module, type Property } from "./schema";

/** What colours stand for. */
export const ORIGIN = { own: 0, library: 1, kernel: 2, jit: 3, managed: 4, marker: 5 } as const;
export const ORIGIN_NAMES = ["Own code", "Library", "Kernel", "JIT", "Managed code", "Not code"];

export const BLOCKED_MARKER = "[blocked]";
const WAITS = [BLOCKED_MARKER, "[waiting for CPU]"];
const LIBRARY_NAME = /\.(so(\.[\d.]+)?|dylib|dll)$|^\[v(dso|syscall)/;

/** Why a module lacks names or lines, or what would mend that. Empty if it is not known. */
export function problemOf({ name, problem }: Module): string {
  return name === "[vdso]" ? "The kernel supplies this code, and no debug files." : problem;
}

function numbered(name: string, id: number): string {
  return id ? `${name} (${id})` : name;
}

export class Profile {
  readonly functionCount: number;
  readonly stackCount: number;
  readonly stackCaller: Uint32Array;
  readonly sampleTime: Float64Array;
  readonly functionOrigin: Uint8Array;

  constructor(
    readonly facts: Facts,
    readonly columns: Columns,
  ) {
    this.functionCount = columns.functionName.length;
    this.stackCount = columns.stackFrame.length;
    this.stackCaller = new Uint32Array(this.stackCount);
    for (let i = 1; i < this.stackCount; i++) this.stackCaller[i] = i - columns.stackCallerStep[i];
    this.sampleTime = new Float64Array(columns.sampleTimeStep);
    for (let i = 1; i < this.sampleTime.length; i++) this.sampleTime[i] += this.sampleTime[i - 1];
    this.functionOrigin = this.findOrigins();
  }

  name(fn: number): string {
    return this.facts.strings[this.columns.functionName[fn]];
  }

  fullName(fn: number): string {
    return this.facts.strings[this.columns.functionFullName[fn]];
  }

  linkageName(fn: number): string {
    return this.facts.strings[this.columns.functionLinkageName[fn]];
  }

  module(fn: number): Module {
    return this.facts.modules[this.columns.functionModule[fn]];
  }

  /** Any of them, if `traits` is a sum. */
  hasTrait(fn: number, traits: number): boolean {
    return (this.columns.functionTraits[fn] & traits) !== 0;
  }

  /** Whether it is one of the markers that end the stack of a thread that is not running. */
  isWait(fn: number): boolean {
    return this.functionOrigin[fn] === ORIGIN.marker && WAITS.includes(this.name(fn));
  }

  /** Such as "server.c:12"; empty if the file is not known. */
  place(file: number, line: number): string {
    const path = this.facts.strings[file];
    return path && path.slice(path.lastIndexOf("/") + 1) + (line ? `:${line}` : "");
  }

  definition(fn: number): string {
    return this.place(this.columns.functionFile[fn], this.columns.functionLine[fn]);
  }

  framePlace(frame: number): string {
    return this.place(this.columns.frameFile[frame], this.columns.frameLine[frame]);
  }

  stackFunction(stack: number): number {
    return this.columns.frameFunction[this.columns.stackFrame[stack]];
  }

  threadName(thread: number): string {
    const { name, process } = this.facts.threads[thread];
    return name || this.facts.processes[process].name || "Unknown thread";
  }

  /** With its ID, since names repeat. */
  threadLabel(thread: number): string {
    return numbered(this.threadName(thread), this.facts.threads[thread].tid);
  }

  processLabel(process: number): string {
    const { name, pid } = this.facts.processes[process];
    return numbered(name || "Unknown process", pid);
  }

  /** The processes of some threads, if those are all that they have; otherwise none. */
  wholeProcesses(picked: readonly number[]): Set<number> {
    const { threads } = this.facts;
    const processes = new Set(picked.map((thread) => threads[thread].process));
    const all = threads.filter(({ process }) => process && processes.has(process));
    return all.length === picked.length ? processes : new Set();
  }

  /** The first sample at or after a time. */
  sampleAt(timeNs: number): number {
    return countLeading(this.sampleTime.length, (sample) => this.sampleTime[sample] < timeNs);
  }

  /** -1 if there is none of that name. */
  findEvent(name: string): number {
    return this.facts.events.findIndex((event) => event.name === name);
  }

  property(kind: Property["kind"], key: string): string | undefined {
    return this.facts.properties.find((one) => one.kind === kind && one.key === key)?.value;
  }

  /** Whether rows are sums of neighbours, so that no single wait or span is known. */
  isCoarse(): boolean {
    return this.property("note", "coarse_times") !== undefined;
  }

  /** The first of a set. */
  label(set: number): Label {
    const { strings } = this.facts;
    return {
      key: strings[this.columns.labelKey[set]],
      value: strings[this.columns.labelValue[set]],
    };
  }

  labelsOf(sample: number): Label[] {
    const { sampleLabels, labelNext } = this.columns;
    const labels = [];
    for (let set = sampleLabels[sample]; set; set = labelNext[set]) labels.push(this.label(set));
    return labels;
  }

  /** Empty if the sample has no label of that key. */
  labelValue(sample: number, key: string): string {
    return this.labelsOf(sample).find((label) => label.key === key)?.value ?? "";
  }

  /** Whether its core had nothing to do. */
  isIdle(sample: number): boolean {
    return this.columns.labelsSayIdle[this.columns.sampleLabels[sample]] === 1;
  }

  private findOrigins(): Uint8Array {
    const { frameFunction, frameKind, functionModule } = this.columns;
    const isLibrary = this.facts.modules.map((module) => LIBRARY_NAME.test(module.name));
    const origins = new Uint8Array(this.functionCount).fill(ORIGIN.marker);
    for (let frame = 1; frame < frameFunction.length; frame++) {
      const fn = frameFunction[frame];
      const kind = frameKind[frame];
      if (kind === CODE.kernel) origins[fn] = ORIGIN.kernel;
      else if (kind === CODE.jit) origins[fn] = ORIGIN.jit;
      else if (kind === CODE.managed) origins[fn] = ORIGIN.managed;
      else if (kind === CODE.user) {
        origins[fn] = isLibrary[functionModule[fn]] ? ORIGIN.library : ORIGIN.own;
      }
    }
    return origins;
  }
}
