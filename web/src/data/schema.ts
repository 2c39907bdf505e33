/** What src/format/html puts in a page. The program and this code are always of one build. */

export type Column = Uint8Array | Uint16Array | Uint32Array | Float64Array;

/** Row 0 of functions, frames, stacks and labels is "none". Text is an index into `strings`. */
export interface Columns {
  functionName: Column;
  functionFullName: Column;
  functionLinkageName: Column;
  functionModule: Column;
  functionFile: Column;
  functionLine: Column;
  /** A sum of TRAIT. */
  functionTraits: Column;
  /** A frame is a line of a function, or an address in a listed one. Inlining is spelled out. */
  frameFunction: Column;
  frameFile: Column;
  frameLine: Column;
  frameKind: Column;
  frameInlined: Column;
  /** The stack's id less its caller's, which is always smaller. */
  stackCallerStep: Column;
  stackFrame: Column;
  /** Nanoseconds since the sample before: samples are in time order. */
  sampleTimeStep: Column;
  sampleWeight: Column;
  /** Of a wait; or in a change of the heap, the age of its blocks. */
  sampleDuration: Column;
  sampleCount: Column;
  sampleStack: Column;
  sampleThread: Column;
  sampleEvent: Column;
  /** One more than the CPU's number; 0 if it is not known. */
  sampleCpu: Column;
  sampleEnd: Column;
  sampleState: Column;
  sampleGuessed: Column;
  sampleLabels: Column;
  /** A set of labels is a list, named by its first. The next label's id is always smaller. */
  labelKey: Column;
  labelValue: Column;
  labelNext: Column;
  /** 1 for the set of a core that had nothing to do, by src/profile/idle_samples.h. */
  labelsSayIdle: Column;
  /** What the heaps hold from each time on, in time order. Empty without a history of them. */
  heapTime: Column;
  heapBytes: Column;
}

/** These three follow the enums of src/profile. */
export const CODE = { user: 0, kernel: 1, jit: 2, marker: 3, managed: 4 } as const;
export const STATE = { running: 0, blocked: 1, runnable: 2, unknown: 3 } as const;
export const END = { unknown: 0, complete: 1, truncated: 2, broken: 3, kernelOnly: 4 } as const;

/** As in src/query/standard_library.h. */
export const TRAIT = {
  standard: 1,
  awaitsWork: 4,
  allocator: 8,
  interpreter: 16,
  startup: 32,
} as const;

/** The events and the labels' keys of src/profile/latency.h. */
export const EVENT = { wakeups: "wakeups", spans: "spans" } as const;
export const KEY = {
  object: "object",
  wokenBy: "woken_by",
  woke: "woke",
  span: "span",
  goroutine: "goroutine",
  unfinished: "unfinished",
} as const;

/** The function "[no stack]", which every page has. */
export const NO_STACK = 1;

export interface ColumnPlace {
  name: keyof Columns;
  /** Bytes an item; 8 stands for doubles. Items of 4 lie in byte planes, the lowest first. */
  width: 1 | 2 | 4 | 8;
  offset: number;
  length: number;
}

export interface Event {
  name: string;
  unit: string;
  scale: number;
  shown: boolean;
  /** Its rows describe other rows, and are no samples: see src/profile/latency.h. */
  context: boolean;
}

export interface Module {
  name: string;
  path: string;
  problem: string;
  lacksNames: boolean;
}

export interface Process {
  pid: number;
  name: string;
  /** 0 if it was not seen to end. */
  endNs: number;
  commandLine: string;
}

export interface Thread {
  tid: number;
  name: string;
  process: number;
  /** Of an RTOS's task, in bytes. Unless it is measured, `used` is the most that samples saw. */
  stack?: { size: number; used: number; isMeasured: boolean };
}

export interface Label {
  key: string;
  value: string;
}

export interface Loss {
  timeNs: number;
  throttledNs: number;
  count: number;
}

export interface Property {
  kind: "fact" | "label" | "note";
  key: string;
  value: string;
}

/** An event loop, or a second level of dispatch within a handler. */
export interface Pump {
  function: number;
  /** Its samples in the whole profile, as for each root. */
  count: number;
  /** Those that run the loop; empty at the second level. */
  threads: number[];
  /** `via` is what the pump calls, if that only forwards to the handler; otherwise 0. */
  roots: { function: number; via: number; count: number; inner?: Pump }[];
}

/** The parts of a source file that lie around its sampled lines. */
export interface SourceFile {
  file: number;
  problem: string;
  excerpts: { firstLine: number; lines: string[] }[];
}

/** `file` and `line` are those of the listing's function, even in code that was inlined into it. */
export interface Instruction {
  /** In hexadecimal. */
  address: string;
  size: number;
  text: string;
  file: number;
  line: number;
  /** Those of the listing's function that lie in it. */
  frames: number[];
}

/** A hot function's instructions near its samples. */
export interface Listing {
  function: number;
  instructions: Instruction[];
}

/** What `cairn diff` makes of the two sides. */
export interface ChangeFacts {
  /** How many each side has. The figures are their means. */
  runs: [old: number, now: number];
  knowsNoise: boolean;
  /** Whether the whole cost changed by more than noise. */
  significant: boolean;
  /** Half the width of that change's interval; only with several runs. */
  margin?: number;
  /** The typical function's new cost over its old. */
  drift: number;
  /** The functions whose cost of each kind changed by more than noise. */
  self: number[];
  total: number[];
}

export interface Facts {
  title: string;
  /** Only in a differential page, where event 0 is the old profile and event 1 the new one. */
  changes?: ChangeFacts;
  hasTimes: boolean;
  /** Whether the command that wrote the page left samples out. */
  isNarrowed: boolean;
  durationNs: number;
  /** Since the Unix epoch; 0 if it is not known. */
  startMs: number;
  strings: string[];
  properties: Property[];
  events: Event[];
  modules: Module[];
  processes: Process[];
  threads: Thread[];
  losses: Loss[];
  pumps?: Pump[];
  /** Absent when source text was left out. */
  sources?: SourceFile[];
  listings?: Listing[];
  columns: ColumnPlace[];
}
