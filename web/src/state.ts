/** All that the reader has chosen, and its spelling in the URL's fragment. */
import type { Label } from "./data/schema";

export const VIEWS = [
  "flame",
  "tree",
  "functions",
  "source",
  "samples",
  "roots",
  "waits",
  "spans",
  "labels",
  "heap",
  "tasks",
  "quality",
] as const;
export type ViewName = (typeof VIEWS)[number];

const ACTIONS = ["focus", "ignore", "hide"] as const;
const THEMES = ["light", "dark"] as const;

export interface Filter {
  action: (typeof ACTIONS)[number];
  of: "function" | "module";
  name: string;
}

export function dropsSamples(filters: Filter[]): boolean {
  return filters.some(({ action }) => action !== "hide");
}

/** Nanoseconds since the profile's start. */
export interface Range {
  from: number;
  to: number;
}

export const ALL_TIME: Range = { from: -Infinity, to: Infinity };

/** Some of a frame's callees, counted from the widest. `to` is the first that is left out. */
export interface Ranks {
  from: number;
  to: number;
}

/** The spans of a name that took longer than one time, and no longer than another. */
export interface SpanChoice {
  name: string;
  /** 0 for no limit. */
  overNs: number;
  upToNs: number;
}

export interface State {
  view: ViewName;
  /** Null for the profile's default. */
  event: number | null;
  /** Empty for all. */
  threads: number[];
  range: Range | null;
  /** The part of the recording that the timeline spans. */
  window: Range | null;
  filters: Filter[];
  /** A row of Roots: the number of its loop, then that of its root at each level. Or empty. */
  handler: number[];
  /** Any value of one key will do, and every key must have one. */
  where: Label[];
  span: SpanChoice | null;
  noInline: boolean;
  noKernel: boolean;
  noNative: boolean;
  noIdle: boolean;
  fold: boolean;
  invert: boolean;
  icicle: boolean;
  search: string;
  /** The functions from the root to the frame that fills the flame graph's width. */
  zoom: number[];
  /** The callees of that frame that fill the width in its place, once a filler is opened. */
  callees: Ranks | null;
  /** A function, or 0. */
  selected: number;
  /** By table: a column's id, after "-" for the reverse of its natural order. */
  sorts: Partial<Record<string, string>>;
  theme: (typeof THEMES)[number] | null;
}

export const NO_ZOOM: Partial<State> = { zoom: [], callees: null };

/** Undoes every choice that drops samples. */
export const ALL_SAMPLES: Partial<State> = {
  threads: [],
  range: null,
  filters: [],
  handler: [],
  where: [],
  span: null,
  noIdle: false,
};

/** How many of each there are: a fragment may come from another page, or be edited. */
export interface Bounds {
  events: number;
  threads: number;
  functions: number;
}

const FLAGS = {
  noInline: "no-inline",
  noKernel: "no-kernel",
  noNative: "no-native",
  noIdle: "no-idle",
  fold: "fold",
  invert: "invert",
  icicle: "icicle",
} as const;
export type Flag = keyof typeof FLAGS;

function filterKey({ action, of }: Omit<Filter, "name">): string {
  return of === "module" ? `${action}-module` : action;
}

/** Runs are written as "3-7", since a process can have thousands of threads. */
function spellIds(ids: number[]): string {
  const runs: string[] = [];
  for (let first = 0, last = 0; first < ids.length; first = ++last) {
    while (ids[last + 1] === ids[last] + 1) last++;
    runs.push(last > first ? `${ids[first]}-${ids[last]}` : `${ids[first]}`);
  }
  return runs.join(".");
}

function parseIds(text: string | null, bound: number): number[] {
  const ids: number[] = [];
  for (const [, first, last] of (text ?? "").matchAll(/(\d+)(?:-(\d+))?/g)) {
    for (let id = Number(first); id <= Number(last || first) && id < bound; id++) ids.push(id);
  }
  return ids;
}

function spellRange(range: Range | null): string {
  return range ? `${(range.from / 1e9).toString()}_${(range.to / 1e9).toString()}` : "";
}

function parseRange(text: string | null): Range | null {
  const [from, to] = (text ?? "").split("_").map((seconds) => Math.round(Number(seconds) * 1e9));
  return from >= 0 && to > from && Number.isFinite(to) ? { from, to } : null;
}

function parseRanks(text: string | null): Ranks | null {
  const [from, to] = (text ?? "").split("_").map((rank) => parseInt(rank));
  return from >= 0 && to > from ? { from, to } : null;
}

function parseSorts(fields: URLSearchParams): State["sorts"] {
  const pairs = fields.getAll("sort").map((sort) => sort.split("."));
  return Object.fromEntries(pairs.map(([table, column]) => [table, column]));
}

function parseLabels(fields: URLSearchParams): Label[] {
  const values = fields.getAll("is");
  return fields.getAll("where").map((key, index) => ({ key, value: values.at(index) ?? "" }));
}

function parseSpan(fields: URLSearchParams): SpanChoice | null {
  const name = fields.get("span");
  const limit = (key: string): number => Math.max(0, parseInt(fields.get(key) ?? "") || 0);
  return name ? { name, overNs: limit("over"), upToNs: limit("up-to") } : null;
}

function parseFilters(fields: URLSearchParams): Filter[] {
  return ACTIONS.flatMap((action) =>
    (["function", "module"] as const).flatMap((of) =>
      fields.getAll(filterKey({ action, of })).map((name) => ({ action, of, name })),
    ),
  );
}

export function parseState(fragment: string, bounds: Bounds): State {
  const fields = new URLSearchParams(fragment.replace(/^#/, ""));
  return {
    view: VIEWS.find((view) => view === fields.get("view")) ?? "flame",
    event: parseIds(fields.get("event"), bounds.events).at(0) ?? null,
    threads: [...new Set(parseIds(fields.get("threads"), bounds.threads))],
    range: parseRange(fields.get("range")),
    window: parseRange(fields.get("window")),
    filters: parseFilters(fields),
    handler: parseIds(fields.get("handler"), bounds.threads + bounds.functions),
    where: parseLabels(fields),
    span: parseSpan(fields),
    noInline: fields.has(FLAGS.noInline),
    noKernel: fields.has(FLAGS.noKernel),
    noNative: fields.has(FLAGS.noNative),
    noIdle: fields.has(FLAGS.noIdle),
    fold: fields.has(FLAGS.fold),
    invert: fields.has(FLAGS.invert),
    icicle: fields.has(FLAGS.icicle),
    search: fields.get("search") ?? "",
    zoom: parseIds(fields.get("zoom"), bounds.functions),
    callees: parseRanks(fields.get("callees")),
    selected: parseIds(fields.get("function"), bounds.functions).at(0) ?? 0,
    sorts: parseSorts(fields),
    theme: THEMES.find((theme) => theme === fields.get("theme")) ?? null,
  };
}

export function spellState(state: State): string {
  const fields = [
    ["view", state.view === "flame" ? "" : state.view],
    ["event", `${state.event ?? ""}`],
    ["threads", spellIds(state.threads)],
    ["range", spellRange(state.range)],
    ["window", spellRange(state.window)],
    ...state.filters.map((filter) => [filterKey(filter), filter.name]),
    ["handler", spellIds(state.handler)],
    ["span", state.span?.name ?? ""],
    ["over", state.span?.overNs ? `${state.span.overNs}` : ""],
    ["up-to", state.span?.upToNs ? `${state.span.upToNs}` : ""],
    ...Object.entries(FLAGS).map(([flag, key]) => [key, state[flag as Flag] ? "1" : ""]),
    ["search", state.search],
    ["zoom", spellIds(state.zoom)],
    ["callees", state.callees ? `${state.callees.from}_${state.callees.to}` : ""],
    ["function", state.selected ? `${state.selected}` : ""],
    ...Object.entries(state.sorts).map(([table, column = ""]) => ["sort", `${table}.${column}`]),
    ["theme", state.theme ?? ""],
  ];
  const labels = state.where.flatMap(({ key, value }) => [
    ["where", key],
    ["is", value],
  ]);
  const spelled = [...fields.filter(([, value]) => value), ...labels];
  return `#${new URLSearchParams(spelled).toString()}`;
}
