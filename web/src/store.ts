/** Keeps the state and the browser's history in step. */
import { type Bounds, type Filter, parseState, spellState, type State } from "./state";

/** Browsers refuse a page that rewrites its history at the rate at which a key repeats. */
const AMEND_DELAY_MS = 100;

export class Store {
  state: State;
  onChange: () => void = () => undefined;
  private amendment: number | undefined;

  constructor(bounds: Bounds) {
    this.state = parseState(location.hash, bounds);
    window.addEventListener("popstate", () => {
      window.clearTimeout(this.amendment);
      this.amendment = undefined;
      this.state = parseState(location.hash, bounds);
      this.onChange();
    });
  }

  /** A step that Back undoes. */
  go(change: Partial<State>): void {
    if (this.amendment !== undefined) this.flush();
    const before = spellState(this.state);
    this.state = { ...this.state, ...change };
    if (spellState(this.state) !== before) history.pushState(null, "", spellState(this.state));
    this.onChange();
  }

  /** A small change, such as a letter typed, that gets no step of its own. */
  amend(change: Partial<State>): void {
    this.state = { ...this.state, ...change };
    this.amendment ??= window.setTimeout(() => this.flush(), AMEND_DELAY_MS);
    this.onChange();
  }

  /** A new focus replaces the last, because several would add up, as on the command line. */
  addFilter(filter: Filter, change: Partial<State> = {}): void {
    const replaces = ({ action, of, name }: Filter): boolean =>
      action === filter.action &&
      (action === "focus" || (of === filter.of && name === filter.name));
    const others = this.state.filters.filter((other) => !replaces(other));
    this.go({ filters: [...others, filter], zoom: [], ...change });
  }

  clearSelection(): void {
    this.go({ threads: [], range: null, window: null, filters: [], noIdle: false, zoom: [] });
  }

  private flush(): void {
    window.clearTimeout(this.amendment);
    this.amendment = undefined;
    history.replaceState(null, "", spellState(this.state));
  }
}
