/** What can be done to the selected function, by button or by key. */
import type { App } from "../app";
import { spellFunction } from "../model/pattern";
import type { Filter } from "../state";

export const ACTIONS = [
  { action: "focus", title: "Focus", key: "f", help: "Keep only the samples that hold" },
  { action: "hide", title: "Hide", key: "h", help: "Charge the callers for" },
  { action: "ignore", title: "Exclude", key: "x", help: "Drop the samples that hold" },
] as const;

/** A new focus replaces the last, because several would add up, as on the command line. */
export function applyFilter(app: App, action: Filter["action"], of: Filter["of"]): void {
  const fn = app.state.selected;
  if (!fn) return;
  const name = of === "module" ? app.profile.module(fn).name : spellFunction(app.profile, fn);
  if (!name) return;
  const isReplaced = (other: Filter): boolean =>
    other.action === action && (action === "focus" || (other.of === of && other.name === name));
  const filters = [
    ...app.state.filters.filter((other) => !isReplaced(other)),
    { action, of, name },
  ];
  app.reshape({ filters, selected: action === "focus" ? fn : 0 });
}
