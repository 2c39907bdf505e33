/** The search: its text, how much it matches, and the steps from one match to the next. */
import type { App, Part } from "../app";
import { pathTo } from "../model/call_node";
import { Memo } from "../model/memo";
import { largestPlaces, placesOf } from "../model/search";
import { button, dispatchKey, element, fill } from "../ui/dom";
import * as format from "../ui/format";

/** What the search asks of the view on show. */
export interface SearchTarget {
  focus(): void;
  reveal(path: number[]): void;
}

/** Nodes of the function tree, and how many of them the reader has stepped through. */
interface Tour {
  places: number[];
  reached: number;
}

export class SearchBox implements Part {
  readonly element: HTMLElement;
  readonly input = element("input", {
    type: "search",
    placeholder: "Search functions",
    "aria-label": "Search",
    title: "Text, or a /regular expression/",
    spellcheck: false,
  });
  private readonly matched = element("output", { id: "matched" });
  private readonly position = element("output", { id: "match-position", class: "muted" });
  private readonly steps: HTMLElement;
  private readonly tours = new Memo<Tour>();

  constructor(
    private readonly app: App,
    private readonly target: SearchTarget,
  ) {
    const stepper = (title: string, offset: number, text: string): HTMLElement =>
      button({ class: "icon", title, "aria-label": title }, () => this.step(offset), text);
    const buttons = [stepper("Previous match", -1, "‹"), stepper("Next match", 1, "›")];
    this.steps = element("span", "steps", this.position, ...buttons);
    this.element = element("div", "search", this.matched, this.steps, this.input);
    this.input.addEventListener("input", () => app.store.amend({ search: this.input.value }));
    this.input.addEventListener("keydown", (event) => this.onKey(event));
  }

  update(): void {
    const { app } = this;
    const { analysis, state } = app;
    if (this.input.value !== state.search) this.input.value = state.search;
    const { matches, problem } = analysis.search();
    const cost = matches && analysis.matched(matches);
    const verdict = cost && (cost.size ? `${app.share(cost.weight)} matched` : "No match");
    this.matched.dataset.value = `${cost?.weight ?? ""}`;
    this.input.ariaInvalid = `${problem !== undefined}`;
    fill(this.matched, problem ? `Bad expression: ${problem}` : verdict);

    const { places, reached } = this.tour();
    const all = format.plural(places.length, this.goesByFrame() ? "frame" : "function");
    this.steps.hidden = !places.length;
    fill(this.position, reached ? `${format.number(reached)} of ${all}` : all);
  }

  /** The largest match comes first. */
  step(offset: number): void {
    const { app } = this;
    const tour = this.tour();
    const { length } = tour.places;
    if (!length) return;
    const shown = app.analysis.shownTree();
    if (!tour.reached) tour.places.sort((a, b) => shown.total.size[b] - shown.total.size[a]);
    tour.reached = (tour.reached + offset > 0 ? (tour.reached + offset) % length : 0) || length;
    const node = tour.places[tour.reached - 1];
    app.select(shown.tree.fn[node]);
    this.target.reveal(pathTo(shown, node, app.state.invert));
  }

  private goesByFrame(): boolean {
    return ["flame", "tree"].includes(this.app.view) && !this.app.state.invert;
  }

  private tour(): Tour {
    const { matches } = this.app.analysis.search();
    if (!matches) return { places: [], reached: 0 };
    const [shown, byFrame] = [this.app.analysis.shownTree(), this.goesByFrame()];
    return this.tours.get([shown, matches, byFrame], () => {
      const places = placesOf(shown, matches);
      return { places: byFrame ? places : largestPlaces(shown, places), reached: 0 };
    });
  }

  private onKey(event: KeyboardEvent): void {
    dispatchKey(event, {
      Enter: () => this.step(event.shiftKey ? -1 : 1),
      ArrowDown: () => this.target.focus(),
      Escape: () => {
        this.app.store.amend({ search: "" });
        this.target.focus();
      },
    });
  }
}
