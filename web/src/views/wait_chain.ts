/** The chain behind one wait, as `cairn waits --chain` tells it. */
import type { App } from "../app";
import { KEY } from "../data/schema";
import type { Activity, ChainLink } from "../model/wait_chain";
import { placeOf, type WholeWait } from "../model/waits";
import { ALL_SAMPLES, NO_ZOOM } from "../state";
import { meter } from "../ui/describe";
import { button, type Child, element, pair } from "../ui/dom";
import * as format from "../ui/format";

export const NO_FUNCTION = "[kernel or runtime]";
/** By state. */
const VERBS = ["ran", "was blocked", "waited for a CPU", "waited"];
const PARTIAL = "This page was written for a selection, so it may lack wakers and what they did.";

/** The function that waited, and its callers more faintly. */
export function placeLabel(app: App, place: number[], before = ""): HTMLElement {
  const [own = NO_FUNCTION, ...callers] = place.map((fn) => app.label(fn));
  const rest = callers.map((caller) => ` < ${caller}`).join("");
  const attributes = { class: "name", title: before + own + rest };
  return element("span", attributes, before + own, element("span", "muted", rest));
}

/** Shows just the waker during the wait. The choices that led here would leave it out. */
export function visitWaker({ profile, store }: App, { wakeup, from, to }: WholeWait): void {
  if (wakeup === undefined) return;
  const meanwhile = { threads: [profile.columns.sampleThread[wakeup]], range: { from, to } };
  store.go({ ...ALL_SAMPLES, ...NO_ZOOM, ...meanwhile, event: null, view: "flame", selected: 0 });
}

function on(object: string): string {
  return object && ` on ${object}`;
}

function placeOfRow(app: App, row: number, before = ""): HTMLElement {
  const { profile, analysis } = app;
  return placeLabel(
    app,
    placeOf(profile, analysis.shape(), profile.columns.sampleStack[row]),
    before,
  );
}

function threadOf({ profile }: App, row: number): string {
  return profile.threadLabel(profile.columns.sampleThread[row]);
}

function waker(app: App, wait: WholeWait): Child[] {
  const { wakeup, sample } = wait;
  if (wakeup === undefined)
    return [app.profile.labelValue(sample, KEY.wokenBy) || "nothing that was recorded"];
  const attributes = { class: "link", title: "Show only this thread, during the wait" };
  return [
    button(attributes, () => visitWaker(app, wait), threadOf(app, wakeup)),
    placeOfRow(app, wakeup, "from "),
  ];
}

function activityRow(app: App, { state, place, object, weight }: Activity, whole: number): Child[] {
  const label = placeLabel(
    app,
    place,
    `${VERBS[state]} ${format.duration(weight)}${on(object)} in `,
  );
  label.dataset.value = `${weight}`;
  return [meter(weight, whole), label];
}

function describeLink(app: App, { wait, window, meanwhile }: ChainLink): HTMLElement {
  const waited = ` waited ${format.duration(wait.to - wait.from)}${on(wait.object)}`;
  return element(
    "section",
    {},
    element("h2", "name", threadOf(app, wait.sample), waited),
    pair("In", placeOfRow(app, wait.sample)),
    pair("Woken by", ...waker(app, wait)),
    ...meanwhile.map((activity, index) =>
      pair(index ? "" : "Meanwhile", ...activityRow(app, activity, window.to - window.from)),
    ),
  );
}

export function describeChain(app: App, links: ChainLink[]): Child[] {
  const partial = app.profile.facts.isNarrowed && element("p", "muted", PARTIAL);
  return [...links.map((link) => describeLink(app, link)), partial];
}
