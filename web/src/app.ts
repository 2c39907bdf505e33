/** What every part of the page shares. */
import type { Profile } from "./data/profile";
import { Analysis } from "./model/analysis";
import { Changes } from "./model/change";
import { ALLOCATED_BYTES, isOfHeap } from "./model/heap";
import { carryZoom } from "./model/zoom";
import { parseState, type State, type ViewName } from "./state";
import { Store } from "./store";
import * as format from "./ui/format";
import { Palette } from "./ui/palette";
import { Tooltip } from "./ui/tooltip";
import { offeredViews } from "./views/offered";

/** A part of the page. It is updated after every change, for as long as it is shown. */
export interface Part {
  readonly element: HTMLElement;
  update(): void;
}

export interface View extends Part {
  /** Gives it the keyboard. */
  focus(): void;
  /** Brings the frame at the end of a path of the call tree into sight. */
  reveal?(path: number[]): void;
}

export class App {
  readonly store: Store;
  readonly analysis: Analysis;
  /** Only in a differential page. */
  readonly changes: Changes | undefined;
  readonly views: ViewName[];
  readonly tooltip = new Tooltip();
  readonly prefersDark = matchMedia("(prefers-color-scheme: dark)");
  private readonly palettes: { light: Palette; dark: Palette };

  constructor(readonly profile: Profile) {
    const { events, threads, changes } = profile.facts;
    const bounds = {
      events: events.length,
      threads: threads.length,
      functions: profile.functionCount,
    };
    this.store = new Store(bounds);
    this.views = offeredViews(profile);
    this.analysis = new Analysis(profile, this.store);
    const unfiltered = new Analysis(profile, { state: parseState("", bounds) });
    this.changes = changes && new Changes(changes, this.analysis, unfiltered, this.store);
    this.palettes = { light: new Palette(profile, false), dark: new Palette(profile, true) };
  }

  get state(): State {
    return this.store.state;
  }

  get view(): ViewName {
    return this.views.includes(this.state.view) ? this.state.view : "flame";
  }

  get theme(): "light" | "dark" {
    return this.state.theme ?? (this.prefersDark.matches ? "dark" : "light");
  }

  get palette(): Palette {
    return this.palettes[this.theme];
  }

  get isDiff(): boolean {
    return this.changes !== undefined;
  }

  get unit(): string {
    return this.profile.facts.events.at(this.analysis.events()[0])?.unit ?? "";
  }

  amount(weight: number): string {
    return format.amount(weight, this.unit);
  }

  /** Of the selected samples. */
  share(weight: number): string {
    return format.share(weight, this.analysis.whole().weight);
  }

  /** Function 0 is the root of the call tree. */
  label(fn: number): string {
    return fn ? this.profile.name(fn) : "all";
  }

  /** A step that adds frames to the stacks or takes some away. The zoom stays on its frame. */
  reshape(change: Partial<State>): void {
    this.store.go(change, carryZoom(this.analysis, this.state));
  }

  /** Beside the heap's table, the lanes and the side panel speak of the heap too. */
  show(view: ViewName): void {
    const { profile, analysis } = this;
    const event = profile.findEvent(ALLOCATED_BYTES);
    const turns = view === "heap" && event >= 0 && !isOfHeap(profile, analysis.events()[0]);
    this.store.go(turns ? { view, event } : { view });
  }

  select(fn: number): void {
    this.store.amend({ selected: fn });
  }
}
