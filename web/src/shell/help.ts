/** The list of keys. */
import { ACTIONS } from "../ui/actions";
import { button, element } from "../ui/dom";
import { SWITCHES } from "./toolbar";

type Entry = readonly [keys: string, effect: string];

const GROUPS: Record<string, Entry[]> = {
  Anywhere: [
    ["1 … 9", "Choose a view"],
    ["/", "Search"],
    ["G", "Go to the next match; with Shift, the previous"],
    ["T", "Go to the timeline"],
    ["Esc", "Deselect, then zoom out, then clear the search"],
    ["C", "Clear the range, threads and filters"],
    ["D", "Switch between light and dark"],
    ...SWITCHES.map(({ key, help }): Entry => [key.toUpperCase(), help]),
  ],
  "The selected function; with Shift, its module": ACTIONS.map(({ key, help }) => [
    key.toUpperCase(),
    `${help} it`,
  ]),
  "Flame graph and call tree": [
    ["← ↑ → ↓", "Move"],
    ["Enter", "Zoom to the frame, or open the row"],
    ["Backspace", "Zoom out by one frame"],
    ["*", "Open the whole branch"],
  ],
  Timeline: [
    ["Enter", "Pick only this lane"],
    ["Space", "Add or remove this lane (Ctrl+click)"],
    ["← →", "Move the range; with Shift, only its end"],
    ["Esc", "Cancel a drag"],
    ["Z", "Zoom to the range, or out again"],
  ],
};

function row([keys, effect]: Entry): HTMLElement {
  const caps = keys.split(" ").map((key) => (key === "…" ? key : element("kbd", {}, key)));
  return element("div", "pair", element("span", "keys", ...caps), element("span", {}, effect));
}

export function helpDialog(): HTMLDialogElement {
  const groups = Object.entries(GROUPS).map(([title, entries]) =>
    element("section", {}, element("h2", {}, title), ...entries.map(row)),
  );
  const dialog = element("dialog", { "aria-label": "Keys" });
  const close = button({ class: "icon close", "aria-label": "Close" }, () => dialog.close(), "×");
  dialog.append(close, element("div", "groups", ...groups));
  return dialog;
}
