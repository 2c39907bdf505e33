/** The ways in which a function and its cost are written, wherever they appear. */
import type { App } from "../app";
import { ORIGIN, ORIGIN_NAMES } from "../data/profile";
import type { Kind } from "../model/change";
import type { Cost } from "../model/costs";
import { type Child, clamp, element } from "./dom";
import * as format from "./format";
import { changeFigure } from "./verdicts";

const MARKERS: Partial<Record<string, string>> = {
  "[truncated]": "The outer frames of these stacks are missing",
  "[broken]": "These stacks could not be followed further out",
  "[no stack]": "No frame of these samples is known, or all are hidden",
  "[not sampled]": "Cost that was counted, and has no samples",
  "[blocked]": "The thread was asleep, or waited for a lock or for I/O",
  "[waiting for CPU]": "The thread was ready to run",
  "[profiler overhead]": "What Cairn's probes and its heap library cost the program's threads",
};

function swatch(colour: string): HTMLElement {
  const made = element("i", "swatch");
  made.style.background = colour;
  return made;
}

export function legendEntry(colour: string, name: string): HTMLElement {
  return element("span", "entry", swatch(colour), name);
}

/** A bar that is as long as a part is of a whole. */
export function meter(part: number, whole: number): HTMLElement {
  const bar = element("i");
  bar.style.width = `${whole ? clamp(Math.abs(part / whole), 0, 1) * 100 : 0}%`;
  return element("span", "meter", bar);
}

/** On one line, after the colour of its origin. */
export function functionLabel(app: App, fn: number, inlined = false): Child[] {
  const { profile, palette } = app;
  const attributes = { class: "name scoped", title: profile.fullName(fn) };
  const [scope, own] = format.splitScope(app.label(fn));
  return [
    swatch(palette.origin(profile.functionOrigin[fn])),
    element("span", attributes, scope && element("span", "scope", scope), element("span", {}, own)),
    inlined && element("span", "tag", "inlined"),
  ];
}

/** The whole name, then where it is. */
export function describeFunction(app: App, fn: number, inlined = false): Child[] {
  if (!fn) return [element("div", "whole-name", "All selected samples")];
  const { profile, palette } = app;
  const origin = profile.functionOrigin[fn];
  const module = profile.module(fn);
  const where = [
    module.name || (MARKERS[profile.name(fn)] ?? ORIGIN_NAMES[origin]),
    profile.definition(fn),
  ];
  if (origin === ORIGIN.jit && module.name) where.push(ORIGIN_NAMES[origin]);
  if (inlined) where.push("inlined");
  const line = element("span", { title: module.path }, where.filter(Boolean).join(" · "));
  return [
    element("div", "whole-name", profile.fullName(fn)),
    element("div", "where", swatch(palette.origin(origin)), line),
  ];
}

function costCells(app: App, fn: number, kind: Kind, cost: Cost): Child[] {
  if (app.isDiff)
    return [app.amount(cost.oldWeight), app.amount(cost.weight), changeFigure(app, fn, kind, cost)];
  return [app.share(cost.weight), app.amount(cost.weight), format.number(cost.count)];
}

export function describeCost(app: App, fn: number, costs: Record<Kind, Cost>): HTMLElement {
  const titles = app.isDiff ? ["Old", "New", "Change"] : ["Share", "Cost", "Samples"];
  const row = (title: string, tag: "th" | "td", cells: Child[]): HTMLElement =>
    element("tr", {}, element("th", {}, title), ...cells.map((cell) => element(tag, {}, cell)));
  return element(
    "table",
    "costs",
    row("", "th", titles),
    row("Total", "td", costCells(app, fn, "total", costs.total)),
    row("Self", "td", costCells(app, fn, "self", costs.self)),
  );
}
