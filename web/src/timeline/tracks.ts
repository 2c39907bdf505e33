/** The tracks that a profile has: its heap's size, and the length of its spans. */
import type { App } from "../app";
import { binSizes, heapSizes, LIVE_BYTES } from "../model/heap";
import { binLengths, isChosen, onThreads } from "../model/spans";
import type { SpanChoice } from "../state";
import type { TrackOptions } from "./track";

const MOST_SPAN_TRACKS = 3;

function heapTrack(app: App): TrackOptions {
  const event = app.profile.findEvent(LIVE_BYTES);
  const isOn = (): boolean => app.analysis.events().includes(event);
  return {
    id: "heap",
    name: "Heap",
    hint: "Shows what is not freed. Drag along the track for what grew in a range.",
    unit: "bytes",
    measure: (window, bins) => binSizes(heapSizes(app.profile, app.state.threads), window, bins),
    isOn,
    toggled: () => ({ event: isOn() ? null : event }),
    dragged: { event },
  };
}

function spanTrack(app: App, [name, rows]: [string, number[]], index: number): TrackOptions {
  const choice = (): SpanChoice | null => (app.state.span?.name === name ? app.state.span : null);
  return {
    id: `span-${index}`,
    name,
    hint: "A span is as high as it is long. Click to keep only the samples inside these.",
    unit: "nanoseconds",
    measure: (window, bins) =>
      binLengths(app.profile, onThreads(app.profile, rows, app.state.threads), window, bins),
    isOn: () => choice() !== null,
    toggled: () => ({ span: choice() ? null : { name, overNs: 0, upToNs: 0 } }),
    isLeftOut: (length) => {
      const own = choice();
      return own ? !isChosen(own, length) : app.state.span !== null;
    },
  };
}

export function findTracks(app: App): TrackOptions[] {
  const spans = [...app.analysis.spans()].slice(0, MOST_SPAN_TRACKS);
  const tracks = spans.map((named, index) => spanTrack(app, named, index));
  return app.profile.columns.heapTime.length ? [heapTrack(app), ...tracks] : tracks;
}
