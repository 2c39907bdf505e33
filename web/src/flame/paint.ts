/** Draws one frame of the flame graph. */
import type { App } from "../app";
import type { CallNode } from "../model/call_node";
import { plural, splitScope } from "../ui/format";
import type { Palette } from "../ui/palette";
import { growthText, lagsDrift, markOf } from "../ui/verdicts";
import { type Box, Filler } from "./layout";

export const ROW_HEIGHT = 19;
const PADDING = 4;
/** What only went along with the whole is paler than what stands out. */
const ALONG_TINT = 0.2;
const NOTCH = 6;
const NARROWEST_ROUNDED = 6;
const NARROWEST_LABELLED = 24;
/** No letter is narrower, so no more of a long name need be measured. */
const NARROWEST_LETTER = 2;
const STRIPE = 6;
const MARK_HEIGHT = 3;

export function labelOf(app: App, node: CallNode): string {
  if (!(node instanceof Filler)) return app.label(node.fn);
  return plural(node.members.length, app.state.invert ? "narrow caller" : "narrow callee");
}

/** A tile of diagonal stripes. */
function stripes(ground: string, stripe: string): OffscreenCanvas {
  const tile = new OffscreenCanvas(STRIPE, STRIPE);
  const context = tile.getContext("2d");
  for (let i = 0; context && i < STRIPE * STRIPE; i++) {
    const [x, y] = [i % STRIPE, Math.floor(i / STRIPE)];
    context.fillStyle = (x + y) % STRIPE < 2 ? stripe : ground;
    context.fillRect(x, y, 1, 1);
  }
  return tile;
}

export class Painter {
  private readonly palette: Palette;
  private hatching: CanvasPattern | null = null;
  private readonly matches: Uint8Array | null;
  private readonly font = `12px ${getComputedStyle(document.body).fontFamily}`;

  constructor(
    private readonly app: App,
    private readonly context: CanvasRenderingContext2D,
    private readonly zoomed: CallNode,
  ) {
    this.palette = app.palette;
    this.matches = app.analysis.search().matches;
    context.textBaseline = "middle";
  }

  frame({ node, x, width }: Box, y: number): void {
    const { context } = this;
    const { scheme } = this.palette;
    const faded = this.matches
      ? !this.matches[node.fn]
      : node.depth < this.zoomed.depth || !node.fn;
    const inner = width > 3 ? width - 1 : width;
    const isFiller = node instanceof Filler;
    context.fillStyle = isFiller
      ? this.fillerStyle(width)
      : faded
        ? scheme.faded
        : this.colour(node);
    if (inner < NARROWEST_ROUNDED) {
      context.fillRect(x, y, inner, ROW_HEIGHT - 1);
      return;
    }
    context.beginPath();
    if (node.inlined && inner > 2 * NOTCH) this.traceNotched(x, y, inner);
    else context.roundRect(x, y, inner, ROW_HEIGHT - 1, 2);
    context.fill();

    if (width < NARROWEST_LABELLED) return;
    context.fillStyle = isFiller ? scheme.outline : faded ? scheme.fadedInk : scheme.ink;
    context.font = node.inlined ? `italic ${this.font}` : this.font;
    this.label(node, x + PADDING, y + ROW_HEIGHT / 2, inner - 2 * PADDING);
  }

  /** A bar along the edge beyond which an undrawn match lies. */
  markHiding({ x, width }: Box, y: number): void {
    const top = this.app.state.icicle ? y + ROW_HEIGHT - 1 - MARK_HEIGHT : y;
    this.context.fillStyle = this.palette.scheme.mark;
    this.context.fillRect(x, top, Math.max(2, width - 1), MARK_HEIGHT);
  }

  outline({ x, width }: Box, y: number, thickness: number): void {
    const { context } = this;
    const inset = thickness / 2;
    context.strokeStyle = this.palette.scheme.outline;
    context.lineWidth = thickness;
    context.beginPath();
    const inner = Math.max(1, width - 1 - thickness);
    context.roundRect(x + inset, y + inset, inner, ROW_HEIGHT - 1 - thickness, 2);
    context.stroke();
  }

  /** Stripes cost time, and a sliver has no room for them. */
  private fillerStyle(width: number): CanvasPattern | string {
    const { filler, hatch } = this.palette.scheme;
    if (width < 2 * STRIPE) return hatch;
    return (
      (this.hatching ??= this.context.createPattern(stripes(filler, hatch), "repeat")) ?? hatch
    );
  }

  private colour(node: CallNode): string {
    const { palette } = this;
    const { changes } = this.app;
    if (!changes) return palette.function(node.fn);
    const { is, strength } = changes.ofFrame(node.fn, node);
    return palette.change(is === "along" ? strength * ALONG_TINT : strength);
  }

  /** Its share; in a differential page its growth, and the mark of its verdict. */
  private figure(node: CallNode): string {
    const { changes } = this.app;
    if (!changes) return this.app.share(node.total.weight);
    if (node instanceof Filler) return growthText(node.total);
    const verdict = changes.ofFrame(node.fn, node);
    const cost = node[verdict.kind];
    const mark = markOf(verdict) + (lagsDrift(verdict, cost) ? " against drift" : "");
    return `${verdict.kind === "self" ? "self " : ""}${growthText(cost)} ${mark}`;
  }

  /** An inlined frame lacks a corner, which needs no colour to be seen. */
  private traceNotched(x: number, y: number, width: number): void {
    const { context } = this;
    context.moveTo(x + NOTCH, y);
    context.lineTo(x + width, y);
    context.lineTo(x + width, y + ROW_HEIGHT - 1);
    context.lineTo(x, y + ROW_HEIGHT - 1);
    context.lineTo(x, y + NOTCH);
  }

  /** The name, cut to fit, and the share at the right if there is room. */
  private label(node: CallNode, x: number, y: number, room: number): void {
    const { context, app } = this;
    const name = labelOf(app, node);
    const width = this.widthOf(name, room);
    context.fillText(width <= room ? name : this.shorten(name, room), x, y);
    if (room - width < 52) return;
    const figure = this.figure(node);
    if (app.isDiff && room - width < this.widthOf(figure, room) + PADDING) return;
    context.save();
    context.font = this.font;
    context.globalAlpha = 0.7;
    context.textAlign = "right";
    context.fillText(figure, x + room, y);
    context.restore();
  }

  /** For text that is far wider than `room`, only some width above it. */
  private widthOf(text: string, room: number): number {
    return this.context.measureText(text.slice(0, room / NARROWEST_LETTER)).width;
  }

  /** Gives up the scope first, and then the end. */
  private shorten(name: string, room: number): string {
    const [scope, whole] = splitScope(name);
    const own = (scope ? `…${whole}` : whole).slice(0, room / NARROWEST_LETTER);
    const width = this.widthOf(own, room);
    if (width <= room) return this.longestEnd(name, own, room / width, room);
    for (let length = Math.floor((own.length * room) / width); length > 2; length--) {
      const text = `${own.slice(scope ? 1 : 0, length)}…`;
      if (this.widthOf(text, room) <= room) return text;
    }
    return "";
  }

  /** `own` fits `times` over; a word or more of its scope may then fit too. */
  private longestEnd(name: string, own: string, times: number, room: number): string {
    for (let length = Math.floor(own.length * times); length > own.length + 6; length--) {
      const text = `…${name.slice(-length)}`;
      if (this.widthOf(text, room) <= room) return text;
    }
    return own;
  }
}
