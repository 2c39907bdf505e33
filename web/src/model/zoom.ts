/** Keeps the zoom on its frame while frames come and go around it. */
import type { State } from "../state";
import type { Analysis } from "./analysis";
import { follow } from "./call_node";
import { marksOf } from "./selection";

function heaviestStackThrough(analysis: Analysis, path: number[]): number {
  const { fn, nodeOfStack } = analysis.shownTree().tree;
  const { size } = analysis.selection().byStack;
  const isEnd = marksOf(follow(analysis.root(), path).ends(), fn.length);
  const sizeOf = (stack: number): number => isEnd[nodeOfStack[stack]] * size[stack];
  return size.reduce((best, _, stack) => (sizeOf(stack) > sizeOf(best) ? stack : best), 0);
}

/**
 * Call it before the change, and what it returns afterwards. One stack through the zoomed frame is
 * read in its new shape, up to the last function of the old path that it still has.
 */
export function carryZoom(analysis: Analysis, { zoom, invert }: State): () => Partial<State> {
  if (!zoom.length) return () => ({ callees: null });
  const stack = heaviestStackThrough(analysis, zoom);
  return () => {
    const { tree } = analysis.shownTree();
    const path = tree.climb(tree.nodeOfStack[stack]);
    if (!invert) path.reverse();
    const length = zoom.reduce((reached, fn) => path.indexOf(fn, reached) + 1 || reached, 0);
    return { zoom: path.slice(0, length), callees: null };
  };
}
