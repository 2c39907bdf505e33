/** Where each frame goes. The work follows the frames wide enough to see, not the samples. */
import { CallNode } from "../model/call_node";
import { addCosts } from "../model/costs";
import { sumOf } from "../model/groups";
import type { Ranks } from "../state";

export interface Box {
  node: CallNode;
  x: number;
  width: number;
}

/** In CSS pixels. */
const NARROWEST = 0.5;
const NARROWEST_NOTICED = 2;
const FILLER_PARTS = 16;

/** Stands for callees that are too narrow to draw, whose room would read as their caller's own. */
export class Filler extends CallNode {
  readonly members: CallNode[];

  constructor(
    readonly caller: CallNode,
    readonly ranks: Ranks,
  ) {
    const members = caller.children().slice(ranks.from, ranks.to);
    const [totals, selves] = [members.map(({ total }) => total), members.map(({ self }) => self)];
    super(caller, 0, addCosts(totals), addCosts(selves), false);
    this.members = members;
  }

  holds(functions: Uint8Array): boolean {
    return this.members.some((member) => member.holds(functions));
  }

  ends(): number[] {
    return this.members.flatMap((member) => [...member.ends()]);
  }

  /** So that opening a filler leads somewhere, even among thousands of equal callees. */
  split(): Filler[] {
    const { from } = this.ranks;
    const { length } = this.members;
    const step = Math.ceil(length / FILLER_PARTS);
    return Array.from({ length: Math.ceil(length / step) }, (_, part) => {
      const ranks = { from: from + part * step, to: from + Math.min(length, (part + 1) * step) };
      return new Filler(this.caller, ranks);
    });
  }

  protected findChildren(): CallNode[] {
    return this.members;
  }
}

/** What is drawn above a frame: its callees that are wide enough, and a filler for the rest. */
function drawnCallees(node: CallNode, scale: number): CallNode[] {
  const callees = node.children();
  const wide = callees.findIndex(({ total }) => total.size * scale < NARROWEST);
  if (wide < 0) return callees;
  const narrow = sumOf(callees.slice(wide), ({ total }) => total.size);
  if (narrow * scale < NARROWEST) return callees.slice(0, wide);
  const [caller, first] = node instanceof Filler ? [node.caller, node.ranks.from] : [node, 0];
  const rest = new Filler(caller, { from: first + wide, to: first + callees.length });
  const isMostOfFiller = node instanceof Filler && 2 * narrow > node.total.size;
  return [...callees.slice(0, wide), ...(isMostOfFiller ? rest.split() : [rest])];
}

function addCallees(row: Box[], caller: CallNode, x: number, scale: number): Box[] {
  for (const node of drawnCallees(caller, scale)) {
    const width = node.total.size * scale;
    if (width >= NARROWEST) row.push({ node, x, width });
    x += width;
  }
  return row;
}

function rowAbove(callers: Box[], scale: number): Box[] {
  const row: Box[] = [];
  for (const { node, x } of callers) if (!(node instanceof Filler)) addCallees(row, node, x, scale);
  return row;
}

/**
 * The boxes of each depth, from left to right. `zoomed` and its callers fill the width; a filler's
 * members do so in its place.
 */
export function layOut(zoomed: CallNode, width: number): Box[][] {
  const rows: Box[][] = [];
  for (let node = zoomed instanceof Filler ? zoomed.parent : zoomed; node; node = node.parent) {
    rows.push([{ node, x: 0, width }]);
  }
  rows.reverse();

  const scale = zoomed.total.size ? width / zoomed.total.size : 0;
  for (let row = addCallees([], zoomed, 0, scale); row.length; row = rowAbove(row, scale)) {
    rows.push(row);
  }
  return rows;
}

export function boxAt(rows: Box[][], depth: number, x: number): Box | undefined {
  if (depth < 0) return undefined;
  return rows.at(depth)?.find((box) => x >= box.x && x < box.x + box.width);
}

/** The frames among `rows` behind which a match lies that those rows do not show. */
export function hidingMatches(rows: Box[][], matches: Uint8Array): Set<CallNode> {
  const boxes = rows.flat().filter(({ width }) => width >= NARROWEST_NOTICED);
  const seen = new Set(boxes.map(({ node }) => node));
  const hides = (node: CallNode): boolean =>
    node.children().some((callee) => !seen.has(callee) && callee.holds(matches));
  return new Set([...seen].filter(hides));
}
