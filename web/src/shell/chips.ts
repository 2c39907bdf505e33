/** All that narrows the selection, each with a button that undoes it. */
import type { App, Part } from "../app";
import type { Label } from "../data/schema";
import type { Filter, Range, SpanChoice, State } from "../state";
import { button, element, fill } from "../ui/dom";
import * as format from "../ui/format";

const VERBS = { focus: "Focus", hide: "Hide", ignore: "Exclude" };

export class Chips implements Part {
  readonly element = element("div", { id: "chips", role: "group", "aria-label": "Selection" });

  constructor(private readonly app: App) {}

  update(): void {
    const chips = this.all();
    const clear = button("link", () => this.app.store.clearSelection(), "Clear all");
    fill(this.element, ...chips, chips.length > 1 && clear);
    this.element.hidden = !chips.length;
  }

  all(): HTMLElement[] {
    const { state, profile, analysis } = this.app;
    const { threads, range, filters, where, span } = state;
    const handler = analysis.handler();
    return [
      range && profile.facts.hasTimes ? this.ofRange(range) : null,
      threads.length ? this.chip(...this.nameThreads(threads), { threads: [] }) : null,
      handler && this.chip("Handler", profile.name(handler.fn), { handler: [] }),
      span && this.ofSpan(span),
      ...where.map((label) => this.ofLabel(label)),
      ...filters.map((filter) => this.ofFilter(filter)),
    ].filter((chip) => chip !== null);
  }

  private ofRange({ from, to }: Range): HTMLElement {
    const text = `${format.seconds(from)} s to ${format.seconds(to)} s`;
    return this.chip("Range", text, { range: null, window: null });
  }

  private ofSpan({ name, overNs, upToNs }: SpanChoice): HTMLElement {
    const over = overNs ? `, over ${format.roundDuration(overNs)}` : "";
    const upTo = upToNs ? `, up to ${format.roundDuration(upToNs)}` : "";
    return this.chip("Span", format.visible(name) + over + upTo, { span: null });
  }

  private ofLabel(label: Label): HTMLElement {
    const where = this.app.state.where.filter((other) => other !== label);
    return this.chip("Where", format.visible(`${label.key}=${label.value}`), { where });
  }

  private nameThreads(picked: number[]): [kind: string, text: string] {
    const { profile } = this.app;
    const owners = new Set(picked.map((id) => profile.facts.threads[id].process));
    const isWhole = profile.wholeProcesses(picked).size > 0;
    const named = [...owners].map((process) => profile.processLabel(process)).join(", ");
    if (isWhole) return [owners.size > 1 ? "Processes" : "Process", named];
    if (picked.length === 1) return ["Thread", profile.threadLabel(picked[0])];
    return ["Threads", `${format.number(picked.length)} of ${named}`];
  }

  private ofFilter(filter: Filter): HTMLElement {
    const filters = this.app.state.filters.filter((other) => other !== filter);
    const kind = VERBS[filter.action] + (filter.of === "module" ? " module" : "");
    return this.chip(kind, format.visible(filter.name), { filters });
  }

  private chip(kind: string, text: string, undone: Partial<State>): HTMLElement {
    return button(
      { class: "chip", "aria-label": `Undo: ${kind} ${text}`, title: text },
      () => (undone.filters ? this.app.reshape(undone) : this.app.store.go(undone)),
      element("span", "muted", kind),
      element("span", "name", text),
      element("span", "muted", "×"),
    );
  }
}
