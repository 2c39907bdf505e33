/** The call tree as the views walk it. Nodes are made only when a view reaches them. */
import { type Cost, type Costs, NO_COST } from "./costs";
import type { FunctionTree } from "./function_tree";

/** A function tree with the cost of each node. */
export interface WeighedTree {
  tree: FunctionTree;
  self: Costs;
  total: Costs;
}

export abstract class CallNode {
  readonly depth: number;
  private found: CallNode[] | undefined;

  /** The root's function is 0. */
  constructor(
    readonly parent: CallNode | null,
    readonly fn: number,
    readonly total: Cost,
    readonly self: Cost,
    readonly inlined: boolean,
  ) {
    this.depth = parent ? parent.depth + 1 : 0;
  }

  /** Largest first. */
  children(): CallNode[] {
    this.found ??= this.findChildren().sort((a, b) => b.total.size - a.total.size || a.fn - b.fn);
    return this.found;
  }

  path(): number[] {
    const path = this.parent ? [this.fn] : [];
    for (let node = this.parent; node?.parent; node = node.parent) path.push(node.fn);
    return path.reverse();
  }

  /** Whether it or a descendant is of one of the functions that are marked with 1. */
  abstract holds(functions: Uint8Array): boolean;

  /** The function tree's nodes at which its stacks end. */
  abstract ends(): Iterable<number>;

  protected abstract findChildren(): CallNode[];
}

/** The node at the end of a path, or the last one on the way that exists. */
export function follow(root: CallNode, path: readonly number[]): CallNode {
  let node = root;
  for (const fn of path) {
    const child = node.children().find((candidate) => candidate.fn === fn);
    if (!child) break;
    node = child;
  }
  return node;
}

class TopDown extends CallNode {
  constructor(
    private readonly of: WeighedTree,
    private readonly node: number,
    parent: CallNode | null,
  ) {
    const { tree, total, self } = of;
    super(parent, tree.fn[node], total.at(node), self.at(node), tree.inlined[node] === 1);
  }

  holds(functions: Uint8Array): boolean {
    const { tree, total } = this.of;
    return this.ends().some((node) => functions[tree.fn[node]] && total.has(node));
  }

  ends(): Uint32Array {
    return this.of.tree.forest.subtree(this.node);
  }

  protected findChildren(): CallNode[] {
    return this.of.tree.forest
      .children(this.node)
      .filter((child) => this.of.total.has(child))
      .map((child) => new TopDown(this.of, child, this));
  }
}

/** Stacks being read from their innermost frames outwards, and how far each has got. */
interface Climb {
  leaves: number[];
  reached: number[];
}

class BottomUp extends CallNode {
  constructor(
    private readonly of: WeighedTree,
    private readonly climb: Climb,
    parent: CallNode | null,
    fn: number,
  ) {
    const total = parent ? of.self.sum(climb.leaves) : of.total.at(0);
    const inlined = parent !== null && climb.reached.every((node) => of.tree.inlined[node]);
    super(parent, fn, total, parent?.depth === 0 ? total : NO_COST, inlined);
  }

  holds(functions: Uint8Array): boolean {
    return this.climb.reached.some((node) => this.of.tree.climb(node).some((fn) => functions[fn]));
  }

  ends(): number[] {
    return this.climb.leaves;
  }

  protected findChildren(): CallNode[] {
    const { forest, fn } = this.of.tree;
    const { leaves, reached } = this.climb;
    const climbs = new Map<number, Climb>();
    for (let i = 0; i < leaves.length; i++) {
      const next = this.parent ? forest.parent[reached[i]] : leaves[i];
      if (!next) continue;
      let climb = climbs.get(fn[next]);
      if (!climb) climbs.set(fn[next], (climb = { leaves: [], reached: [] }));
      climb.leaves.push(leaves[i]);
      climb.reached.push(next);
    }
    return Array.from(climbs, ([caller, climb]) => new BottomUp(this.of, climb, this, caller));
  }
}

export function callTreeRoot(of: WeighedTree, invert: boolean): CallNode {
  if (!invert) return new TopDown(of, 0, null);
  const leaves = [];
  for (let node = 1; node < of.tree.fn.length; node++) if (of.self.has(node)) leaves.push(node);
  return new BottomUp(of, { leaves, reached: leaves }, null, 0);
}

/** The path to a function tree's node. Inverted, it starts at the nearest self cost. */
export function pathTo(
  { tree, self, total }: WeighedTree,
  node: number,
  invert: boolean,
): number[] {
  if (!invert) return tree.climb(node).reverse();
  let leaf = node;
  while (!self.has(leaf)) {
    const callees = tree.forest.children(leaf).filter((callee) => total.has(callee));
    leaf = callees.reduce((a, b) => (total.size[b] > total.size[a] ? b : a));
  }
  return tree.climb(leaf, node);
}
