/** Draws a lane: running rises from the bottom in its code's colours, and waiting lies above it. */
import { prepareCanvas } from "../ui/dom";
import type { Palette } from "../ui/palette";
import { BLOCKED, RUNNABLE } from "./lanes";

export const LANE_HEIGHT = 22;
const GRAPH_HEIGHT = LANE_HEIGHT - 4;

export function peakOf(series: Float64Array[]): number {
  const sums = series[0].map((_, bin) => series.reduce((sum, values) => sum + values[bin], 0));
  return sums.reduce((a, b) => Math.max(a, b), 0);
}

/** The weights that fill a lane's height. */
export interface Scale {
  running: number;
  waiting: number;
}

/** Running is scaled without the waits, or a pool of idle threads would flatten it. */
export function scaleOf(series: Float64Array[], least: number): Scale {
  return {
    running: Math.max(least, peakOf(series.slice(0, BLOCKED))),
    waiting: Math.max(least, peakOf(series)),
  };
}

export function paintLane(
  series: Float64Array[],
  scale: Scale,
  width: number,
  palette: Palette,
): HTMLCanvasElement {
  const canvas = document.createElement("canvas");
  const context = prepareCanvas(canvas, width, GRAPH_HEIGHT);
  const bins = series[0].length;
  const edge = (bin: number): number =>
    Math.round((bin * width * devicePixelRatio) / bins) / devicePixelRatio;
  const reached = new Float64Array(bins);
  const stack = (values: Float64Array, full: number, colour: string): void => {
    context.fillStyle = colour;
    values.forEach((value, bin) => {
      if (!value) return;
      const height = Math.max(reached[bin] ? 0 : 1, (value / full) * GRAPH_HEIGHT);
      reached[bin] += height;
      context.fillRect(edge(bin), GRAPH_HEIGHT - reached[bin], edge(bin + 1) - edge(bin), height);
    });
  };
  for (let origin = 0; origin < BLOCKED; origin++) {
    stack(series[origin], scale.running, palette.origin(origin));
  }
  stack(series[RUNNABLE], scale.waiting, palette.scheme.runnable);
  stack(series[BLOCKED], scale.waiting, palette.scheme.blocked);
  return canvas;
}
