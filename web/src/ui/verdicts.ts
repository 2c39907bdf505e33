/** How a change and its verdict are written: with a sign and words, and not by colour alone. */
import type { App } from "../app";
import type { Kind, Verdict } from "../model/change";
import type { Cost } from "../model/costs";
import { element } from "./dom";
import * as format from "./format";

/** For a rise, and for a fall. */
const MARKS = { beyond: ["▲", "▼"], along: ["△", "▽"], noise: ["~", "~"], unjudged: ["?", "?"] };

export const MEANINGS = {
  beyond: "beyond noise",
  along: "along with the whole",
  noise: "within noise",
  unjudged: "not judged, since a filter changed it",
};

export function markOf({ is, strength }: Verdict): string {
  return MARKS[is][strength < 0 ? 1 : 0];
}

/** Whether the mark points against the figure's sign: it moved with the drift, but less far. */
export function lagsDrift({ is, strength }: Verdict, { weight, oldWeight }: Cost): boolean {
  return is === "beyond" && strength * (weight - oldWeight) <= 0;
}

/** Such as "+12.0 ms". */
export function changeText(app: App, cost: Cost): string {
  return format.signed(cost.weight - cost.oldWeight, (size) => app.amount(size));
}

export function percentText(change: number, base: number): string {
  return format.signed(change, (size) => `${((100 * size) / Math.abs(base)).toFixed(1)}%`);
}

/** Such as "+33.3%", "new" or "gone". */
export function growthText({ weight, oldWeight }: Cost): string {
  if (weight && oldWeight) return percentText(weight - oldWeight, oldWeight);
  return weight ? "new" : oldWeight ? "gone" : "";
}

/** The change, its percentage and its mark. Null outside a differential page. */
export function changeFigure(app: App, fn: number, kind: Kind, cost: Cost): HTMLElement | null {
  if (!app.changes || !cost.size) return null;
  const verdict = app.changes.of(fn, kind, cost);
  const way = verdict.strength > 0 ? " more" : verdict.strength < 0 ? " less" : "";
  const lags = lagsDrift(verdict, cost);
  const meaning = lags ? `${MEANINGS.beyond}, when set against the drift` : MEANINGS[verdict.is];
  return element(
    "span",
    { class: `verdict ${verdict.is}${way}${lags ? " lags" : ""}`, title: meaning },
    element("span", {}, changeText(app, cost)),
    element("span", "growth", growthText(cost)),
    element("span", { class: "mark", role: "img", "aria-label": meaning }, markOf(verdict)),
  );
}
