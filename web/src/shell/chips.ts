/** All that narrows the selection, each with a button that undoes it. */
import type { App, Part } from "../app";
import type { Filter, State } from "../state";
import { button, element, fill } from "../ui/dom";
import * as format from "../ui/format";

const VERBS = { focus: "Focus", hide: "Hide", ignore: "Exclude" };

export class Chips implements Part {
  readonly element = element("div", { id: "chips", role: "group", "aria-label": "Selection" });

  constructor(private readonly app: App) {}

  update(): void {
    const { state, store, profile } = this.app;
    const { threads, range, filters } = state;
    const chips = filters.map((filter) => this.ofFilter(filter));
    if (threads.length) {
      const isOne = threads.length === 1;
      const text = isOne ? profile.threadName(threads[0]) : format.number(threads.length);
      chips.unshift(this.chip(isOne ? "Thread" : "Threads", text, { threads: [] }));
    }
    if (range && profile.facts.hasTimes) {
      const text = `${format.seconds(range.from)} s to ${format.seconds(range.to)} s`;
      chips.unshift(this.chip("Range", text, { range: null, window: null }));
    }
    const clear = button("link", () => store.clearSelection(), "Clear all");
    fill(this.element, ...chips, chips.length > 1 && clear);
    this.element.hidden = !chips.length;
  }

  private ofFilter(filter: Filter): HTMLElement {
    const filters = this.app.state.filters.filter((other) => other !== filter);
    const kind = VERBS[filter.action] + (filter.of === "module" ? " module" : "");
    return this.chip(kind, format.visible(filter.name), { filters, zoom: [] });
  }

  private chip(kind: string, text: string, undone: Partial<State>): HTMLElement {
    return button(
      { class: "chip", "aria-label": `Undo: ${kind} ${text}`, title: text },
      () => this.app.store.go(undone),
      element("span", "muted", kind),
      element("span", "name", text),
      element("span", "muted", "×"),
    );
  }
}
