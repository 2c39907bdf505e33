/** Keeps the state and the browser's history in step. */
import { ALL_SAMPLES, type Bounds, NO_ZOOM, parseState, spellState, type State } from "./state";

/** Browsers refuse a page that rewrites its history at the rate at which a key repeats. */
const AMEND_DELAY_MS = 100;

export class Store {
  state: State;
  onChange: () => void = () => undefined;
  private amendment: number | undefined;
  /** What `slide` made the last step for. */
  private gesture = "";

  constructor(bounds: Bounds) {
    this.state = parseState(location.hash, bounds);
    window.addEventListener("popstate", () => {
      this.state = { ...parseState(location.hash, bounds), theme: this.state.theme };
      this.gesture = "";
      this.flush();
      this.onChange();
    });
  }

  /** A step that Back undoes. `sequel` sees the changed state, and adds to the same step. */
  go(change: Partial<State>, sequel?: () => Partial<State>): void {
    this.gesture = "";
    if (this.amendment !== undefined) this.flush();
    const before = spellState(this.state);
    this.state = { ...this.state, ...change };
    this.state = { ...this.state, ...sequel?.() };
    if (spellState(this.state) !== before) history.pushState(null, "", spellState(this.state));
    this.onChange();
  }

  /** A small change, such as a letter typed, that gets no step of its own. */
  amend(change: Partial<State>): void {
    this.state = { ...this.state, ...change };
    this.amendment ??= window.setTimeout(() => this.flush(), AMEND_DELAY_MS);
    this.onChange();
  }

  /** A gesture that repeats, such as a held key. The whole run of it is one step. */
  slide(gesture: string, change: Partial<State>): void {
    if (gesture === this.gesture) this.amend(change);
    else this.go(change);
    this.gesture = gesture;
  }

  clearSelection(): void {
    this.go({ ...ALL_SAMPLES, ...NO_ZOOM, window: null });
  }

  private flush(): void {
    window.clearTimeout(this.amendment);
    this.amendment = undefined;
    history.replaceState(null, "", spellState(this.state));
  }
}
