/** Where each frame goes. The work follows the frames wide enough to see, not the samples. */
import type { CallNode } from "../model/call_node";

export interface Box {
  node: CallNode;
  x: number;
  width: number;
}

/** In CSS pixels. */
const NARROWEST = 0.5;

/** The boxes of each depth, from left to right. `zoomed` and its callers fill the width. */
export function layOut(zoomed: CallNode, width: number): Box[][] {
  const rows: Box[][] = [];
  for (let node: CallNode | null = zoomed; node; node = node.parent) {
    rows.push([{ node, x: 0, width }]);
  }
  rows.reverse();

  const scale = zoomed.total.size ? width / zoomed.total.size : 0;
  for (let row = rowAbove(rows[zoomed.depth], scale); row.length; row = rowAbove(row, scale)) {
    rows.push(row);
  }
  return rows;
}

function rowAbove(callers: Box[], scale: number): Box[] {
  const row = [];
  for (const caller of callers) {
    let { x } = caller;
    for (const node of caller.node.children()) {
      const width = node.total.size * scale;
      if (width < NARROWEST) break;
      row.push({ node, x, width });
      x += width;
    }
  }
  return row;
}

export function boxAt(rows: Box[][], depth: number, x: number): Box | undefined {
  if (depth < 0) return undefined;
  return rows.at(depth)?.find((box) => x >= box.x && x < box.x + box.width);
}
