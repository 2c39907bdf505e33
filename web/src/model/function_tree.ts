/** Stacks merged by function: the lines of one function under one caller become one node. */
import type { Profile } from "../data/profile";
import { NO_STACK } from "../data/schema";
import { Forest, type Keyed } from "./forest";

/** Gives each pair of a parent and a function one id. */
class NodeTable {
  readonly parent: Uint32Array;
  readonly fn: Uint32Array;
  count = 1;
  private readonly slots: Uint32Array;

  constructor(capacity: number) {
    this.parent = new Uint32Array(capacity);
    this.fn = new Uint32Array(capacity);
    this.slots = new Uint32Array(2 ** Math.ceil(Math.log2(capacity * 2)));
  }

  intern(parent: number, fn: number): number {
    const mask = this.slots.length - 1;
    const hash = Math.imul(parent, 0x9e3779b1) ^ Math.imul(fn, 0x85ebca6b);
    for (let at = (hash ^ (hash >>> 15)) & mask; ; at = (at + 1) & mask) {
      const node = this.slots[at];
      if (!node) {
        this.parent[this.count] = parent;
        this.fn[this.count] = fn;
        return (this.slots[at] = this.count++);
      }
      if (this.parent[node] === parent && this.fn[node] === fn) return node;
    }
  }

  /** The node of that function on the way from `node` to the root, or 0. */
  ancestor(node: number, fn: number): number {
    while (node && this.fn[node] !== fn) node = this.parent[node];
    return node;
  }
}

export class FunctionTree {
  readonly forest: Forest;
  readonly fn: Uint32Array;
  readonly nodeOfStack: Uint32Array;
  /** True for a node whose every frame was inlined. */
  readonly inlined: Uint8Array;
  private outermostCalls: Keyed | undefined;

  /** With `fold`, a call of a function that is already on the stack goes back to that node. */
  constructor(
    private readonly profile: Profile,
    frameShown: Uint8Array,
    fold: boolean,
  ) {
    const { stackFrame, frameFunction, frameInlined } = profile.columns;
    const table = new NodeTable(profile.stackCount + 1);
    const noStack = table.intern(0, NO_STACK);
    const nodeOfStack = (this.nodeOfStack = new Uint32Array(profile.stackCount));
    this.inlined = new Uint8Array(profile.stackCount + 1).fill(1, noStack + 1);
    for (let stack = 1; stack < profile.stackCount; stack++) {
      const frame = stackFrame[stack];
      let node = nodeOfStack[profile.stackCaller[stack]];
      if (frameShown[frame]) {
        const fn = frameFunction[frame];
        if (!node && profile.stackCaller[stack] && profile.isWait(fn)) node = noStack;
        node = (fold && table.ancestor(node, fn)) || table.intern(node, fn);
        this.inlined[node] &= frameInlined[frame];
      }
      nodeOfStack[stack] = node;
    }
    for (let stack = 0; stack < profile.stackCount; stack++) nodeOfStack[stack] ||= noStack;
    this.fn = table.fn.slice(0, table.count);
    this.forest = new Forest(table.parent.slice(0, table.count));
  }

  /** By stack: whether it shows that function. */
  holding(fn: number): Uint32Array {
    const holds = new Uint8Array(this.fn.length);
    for (let node = 1; node < holds.length; node++) {
      holds[node] = holds[this.forest.parent[node]] | Number(this.fn[node] === fn);
    }
    return this.nodeOfStack.map((node) => holds[node]);
  }

  nodesOf(fn: number): number[] {
    const nodes = [];
    for (let node = 0; (node = this.fn.indexOf(fn, node + 1)) > 0; ) nodes.push(node);
    return nodes;
  }

  /** The functions from a node outwards, as far as its ancestor `top` or else the root. */
  climb(node: number, top = 0): number[] {
    const path = [];
    for (; node && node >= top; node = this.forest.parent[node]) path.push(this.fn[node]);
    return path;
  }

  /** The nodes that make up each function's total. */
  outermost(): Keyed {
    this.outermostCalls ??= this.forest.outermost(this.profile.functionCount, (n) => this.fn[n]);
    return this.outermostCalls;
  }
}
