/** The processes and threads over time. Picking some, or a range, narrows every view. */
import type { App, View } from "../app";
import { STATE } from "../data/schema";
import { sumOf } from "../model/groups";
import { Memo } from "../model/memo";
import { marksOf } from "../model/selection";
import { legendEntry } from "../ui/describe";
import { button, caveat, type Child, dispatchKey, element, fill } from "../ui/dom";
import * as format from "../ui/format";
import { RowList } from "../ui/row_list";
import { Axis } from "./axis";
import { LANE_HEIGHT, paintLane, peakOf, scaleOf } from "./lane_paint";
import { binSamples, findLanes, type Lane, samplesByThread } from "./lanes";
import { Track } from "./track";
import { findTracks } from "./tracks";

const SUMMED = "Neighbouring samples were added up, so the cost of a range is an estimate.";
const BIN_WIDTH = 3;
const FIRST_LANES = 6.5;
const MOST_CANVASES = 256;

export class Timeline implements View {
  readonly element = element("section", { id: "timeline", "aria-label": "Timeline" });
  private readonly samples: Uint32Array[];
  private lanes: Lane[];
  private readonly axis: Axis;
  private readonly tracks: Track[];
  private readonly list: RowList;
  private readonly corner = element("div", "corner");
  private readonly legend = element("div", "legend");
  private readonly hasState: boolean[];
  private readonly canvases = new Memo<Map<Lane, HTMLCanvasElement>>();
  private readonly whole = new Memo<Float64Array[]>();
  private readonly shownLanes = new Memo<Lane[]>();
  private readonly picks = new Memo<Uint8Array>();

  constructor(private readonly app: App) {
    const { profile } = app;
    this.samples = samplesByThread(profile);
    this.lanes = this.findShownLanes();
    this.hasState = Object.values(STATE).map((state) =>
      profile.columns.sampleState.includes(state),
    );
    this.axis = new Axis(app);
    this.tracks = findTracks(app).map((options) => new Track(app, this.axis, options));
    this.list = new RowList({
      id: "lanes",
      role: "listbox",
      label: "Processes and threads",
      rowHeight: LANE_HEIGHT,
      render: (index) => this.renderLane(this.lanes[index]),
    });
    const list = this.list.element;
    list.setAttribute("aria-multiselectable", "true");
    list.style.height = `${Math.min(this.lanes.length, FIRST_LANES) * LANE_HEIGHT}px`;
    list.classList.toggle("resizable", this.lanes.length > FIRST_LANES);
    list.addEventListener("click", (event) => this.onClick(event));
    list.addEventListener("keydown", (event) => this.onKey(event));
    this.assemble();
  }

  focus(): void {
    this.list.element.focus();
  }

  update(): void {
    this.lanes = this.findShownLanes();
    this.list.show(this.lanes.length);
    if (!this.app.profile.facts.hasTimes) return;
    this.axis.update();
    for (const track of this.tracks) track.update();
    const { range, window } = this.app.state;
    const link = (text: string, to: typeof range): HTMLElement =>
      button("link", () => this.app.store.go({ window: to }), text);
    const canZoom = range && (range.from !== window?.from || range.to !== window.to);
    fill(this.corner, canZoom ? link("Zoom to range", range) : window && link("Zoom out", null));
    const entries = this.legendEntries();
    fill(this.legend, ...entries);
    this.legend.hidden = !entries.some(Boolean);
  }

  private findShownLanes(): Lane[] {
    const idle = this.app.analysis.idle();
    return this.shownLanes.get([idle], () =>
      findLanes(this.app.profile, this.samples, idle?.threads),
    );
  }

  private assemble(): void {
    if (!this.app.profile.facts.hasTimes) {
      const words = "These samples have no times, so there is no timeline.";
      this.element.classList.add("timeless");
      fill(this.element, caveat(words), this.lanes.length > 1 && this.list.element);
      return;
    }
    const ruler = element("div", "ruler", this.corner, this.axis.element);
    const { tracks, list, axis } = this;
    const above = tracks.map((track) => track.element);
    const area = element("div", "tracks", ruler, ...above, list.element, axis.overlay);
    fill(this.element, area, this.legend);
    axis.listen(area, (start) => tracks.map((track) => track.choiceOfDrag(start)).find(Boolean));
    new ResizeObserver(() => this.update()).observe(this.axis.element);
  }

  private legendEntries(): Child[] {
    const { scheme } = this.app.palette;
    const waits = this.hasState[STATE.blocked] || this.hasState[STATE.runnable];
    const hasLosses = this.app.profile.facts.losses.length > 0;
    return [
      waits && legendEntry(this.app.palette.origin(0), "Running"),
      this.hasState[STATE.runnable] && legendEntry(scheme.runnable, "Waiting for CPU"),
      this.hasState[STATE.blocked] && legendEntry(scheme.blocked, "Blocked"),
      hasLosses && element("span", "entry", element("i", "loss"), "Lost samples"),
      this.app.profile.isCoarse() && element("span", {}, SUMMED),
    ];
  }

  private picked(): Uint8Array {
    const { threads } = this.app.state;
    return this.picks.get([threads], () => marksOf(threads, this.samples.length));
  }

  private renderLane(lane: Lane): HTMLElement {
    const picked = this.picked();
    const isLeftOut = this.app.state.threads.length && !lane.threads.some((id) => picked[id]);
    const attributes = {
      class: `lane ${lane.kind} ${isLeftOut ? "left-out" : ""}`,
      role: "option",
      "aria-selected": lane.threads.every((thread) => picked[thread]),
    };
    const title = [lane.name, lane.description].filter(Boolean).join(": ");
    const label = element(
      "div",
      { class: "label", title },
      element("span", "name", lane.name),
      lane.number > 0 && element("span", "muted", `${lane.number}`),
      this.shareOf(lane),
    );
    return element("div", attributes, label, this.axis.width > 0 && this.canvasOf(lane));
  }

  private shareOf(lane: Lane): HTMLElement {
    const { byThread, whole } = this.app.analysis.allThreads();
    const weight = lane.threads.reduce((sum, thread) => sum + byThread[thread], 0);
    const title = `${this.app.amount(weight)} of the ${this.app.amount(whole.weight)} of all lanes`;
    const attributes = { class: "share", title, "data-value": weight };
    return element("span", attributes, format.share(weight, whole.weight));
  }

  private canvasOf(lane: Lane): HTMLCanvasElement {
    const { analysis, profile, palette, unit } = this.app;
    const { window, width } = this.axis;
    const [shape, events] = [analysis.shape(), analysis.events()];
    const inputs = [shape, events, window.from, window.to, width];
    const canvases = this.canvases.get([...inputs, palette], () => new Map());
    const known = canvases.get(lane);
    if (known) return known;

    const bins = Math.ceil(width / BIN_WIDTH);
    const isEvent = marksOf(events, profile.facts.events.length);
    const how = { shape, isEvent, isTime: unit === "nanoseconds", window, bins };
    const whole = this.whole.get(inputs, () => binSamples(profile, this.samples, how));
    // No lane is measured against more than one thread's whole time, unless it holds more.
    const full = Math.min(peakOf(whole), how.isTime ? (window.to - window.from) / bins : Infinity);
    const own = lane.threads
      .filter((id) => !analysis.idle()?.threads[id])
      .map((id) => this.samples[id]);
    const isWhole = sumOf(own, ({ length }) => length) === profile.sampleTime.length;
    const series = isWhole ? whole : binSamples(profile, own, how);
    const isOne = lane.threads.length === 1 && how.isTime;
    const scale = isOne ? { running: full, waiting: full } : scaleOf(series, full);
    const canvas = paintLane(series, scale, width, palette);
    if (canvases.size >= MOST_CANVASES) canvases.clear();
    canvases.set(lane, canvas);
    return canvas;
  }

  /** Picks the lane alone, or with `adding` as well as the others. Picking it again undoes that. */
  private pick(lane: Lane | undefined, adding: boolean): void {
    if (!lane) return;
    const { threads: before } = this.app.state;
    const picked = this.picked();
    const wasPicked = lane.threads.every((thread) => picked[thread]);
    const own = new Set(lane.threads);
    const others = adding ? before.filter((thread) => !own.has(thread)) : [];
    const undoes = wasPicked && (adding || before.length === own.size);
    const threads = undoes ? others : [...others, ...own].sort((a, b) => a - b);
    this.app.store.go({ threads: lane.kind === "all" ? [] : threads });
  }

  private onClick(event: MouseEvent): void {
    const index = this.list.indexAt(event);
    if (index < 0) return;
    this.list.cursor = index;
    this.pick(this.lanes[index], event.ctrlKey || event.metaKey || event.shiftKey);
  }

  private onKey(event: KeyboardEvent): void {
    const lane = this.lanes.at(Math.max(0, this.list.cursor));
    const { store, state } = this.app;
    const startSteps = event.shiftKey ? 0 : 1;
    dispatchKey(event, {
      Enter: () => this.pick(lane, false),
      " ": () => this.pick(lane, true),
      ArrowLeft: () => this.axis.nudge(-startSteps, -1),
      ArrowRight: () => this.axis.nudge(startSteps, 1),
      z: () => store.go({ window: state.window ? null : state.range }),
    });
  }
}
