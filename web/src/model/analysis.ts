/** Every figure that the views show, worked out when first asked for and kept while it holds. */
import type { Profile } from "../data/profile";
import type { State } from "../state";
import { type CallNode, callTreeRoot, type WeighedTree } from "./call_node";
import type { Cost, Costs } from "./costs";
import { Forest, gather, sumByKey } from "./forest";
import { FunctionTree } from "./function_tree";
import { Memo } from "./memo";
import { Idleness } from "./idle";
import { chosenEvents, Selection } from "./selection";
import { searchFunctions } from "./search";
import { Shape } from "./shape";

/** By function, or by frame. */
export interface SelfAndTotal {
  self: Costs;
  total: Costs;
}

export class Analysis {
  private stackForest: Forest | undefined;
  private readonly memos = {
    shape: new Memo<Shape>(),
    idle: new Memo<Idleness>(),
    selection: new Memo<Selection>(),
    tree: new Memo<FunctionTree>(),
    foldedTree: new Memo<FunctionTree>(),
    weighed: new Memo<WeighedTree>(),
    root: new Memo<CallNode>(),
    functions: new Memo<SelfAndTotal>(),
    neighbours: new Memo<{ callers: Costs; callees: Costs }>(),
    lines: new Memo<SelfAndTotal>(),
    matches: new Memo<Uint8Array>(),
    matched: new Memo<Cost>(),
  };

  constructor(
    private readonly profile: Profile,
    private readonly holder: { readonly state: State },
  ) {}

  events(): number[] {
    return chosenEvents(this.profile, this.holder.state.events);
  }

  shape(): Shape {
    const { state } = this.holder;
    const inputs = [JSON.stringify(state.filters), state.noInline, state.noKernel];
    return this.memos.shape.get(inputs, () => new Shape(this.profile, state));
  }

  /** Null unless what is idle is to be left out. */
  idle(): Idleness | null {
    const { noIdle, range } = this.holder.state;
    if (!noIdle) return null;
    return this.memos.idle.get([range?.from, range?.to], () => new Idleness(this.profile, range));
  }

  selection(): Selection {
    const { threads, range } = this.holder.state;
    const [shape, events, idle] = [this.shape(), this.events(), this.idle()];
    return this.memos.selection.get(
      [shape, events, threads, range?.from, range?.to, idle],
      () => new Selection(this.profile, shape, events, threads, range, idle),
    );
  }

  /** Of all the selected samples: what shares are taken of. */
  whole(): Cost {
    return this.selection().whole;
  }

  /** Never folded, so that the tables' figures are those of the command line. */
  weighed(): WeighedTree {
    const shape = this.shape();
    const tree = this.memos.tree.get([shape], () => this.plant(shape, false));
    return this.memos.weighed.get([tree, this.selection()], () => this.weigh(tree));
  }

  root(): CallNode {
    const { fold, invert } = this.holder.state;
    return this.memos.root.get([this.selection(), fold, invert], () => {
      if (!fold) return callTreeRoot(this.weighed(), invert);
      const tree = this.memos.foldedTree.get([this.shape()], () => this.plant(this.shape(), true));
      return callTreeRoot(this.weigh(tree), invert);
    });
  }

  functions(): SelfAndTotal {
    const { tree, self, total } = this.weighed();
    return this.memos.functions.get([self], () => ({
      self: self.map((values) => gather(values, tree.fn, this.profile.functionCount)),
      total: total.map((values) => sumByKey(tree.outermost(), values)),
    }));
  }

  /** By function: the samples in which it calls `fn`, and those in which `fn` calls it. */
  neighbours(fn: number): { callers: Costs; callees: Costs } {
    const { tree, total } = this.weighed();
    const above = (node: number): number => tree.fn[tree.forest.parent[node]];
    const count = this.profile.functionCount;
    return this.memos.neighbours.get([total, fn], () => ({
      callers: this.totalsBy(count, (node) => (tree.fn[node] === fn ? above(node) : 0)),
      callees: this.totalsBy(count, (node) => (above(node) === fn ? tree.fn[node] : 0)),
    }));
  }

  /** Adds up the function tree's nodes by key, counting each sample once for each key. */
  totalsBy(keyCount: number, keyOf: (node: number) => number): Costs {
    const { tree, total } = this.weighed();
    const keyed = tree.forest.outermost(keyCount, keyOf);
    return total.map((values) => sumByKey(keyed, values));
  }

  /** By frame, for the frames of one function. Frames of one line count as the first of them. */
  lines(fn: number): SelfAndTotal {
    const { byStack } = this.selection();
    return this.memos.lines.get([byStack, fn], () => {
      const { stackFrame } = this.profile.columns;
      const { leafFrame } = this.shape();
      const key = this.shape().linesOf(fn);
      const forest = (this.stackForest ??= new Forest(this.profile.stackCaller));
      const keyed = forest.outermost(key.length, (stack) => key[stackFrame[stack]]);
      const leafKey = leafFrame.map((frame) => key[frame]);
      return {
        self: byStack.map((values) => gather(values, leafKey, key.length)),
        total: byStack.map((values) => sumByKey(keyed, forest.totals(values))),
      };
    });
  }

  /** 1 for each function that the search finds; null without a search. */
  matches(): Uint8Array | null {
    const { search } = this.holder.state;
    if (!search) return null;
    return this.memos.matches.get([search], () => searchFunctions(this.profile, search));
  }

  /** Of the samples that hold any of `matches`. */
  matched(matches: Uint8Array): Cost {
    const { tree, total } = this.weighed();
    return this.memos.matched.get([total, matches], () =>
      this.totalsBy(2, (node) => matches[tree.fn[node]]).at(1),
    );
  }

  private plant(shape: Shape, fold: boolean): FunctionTree {
    return new FunctionTree(this.profile, shape.frameShown, fold);
  }

  private weigh(tree: FunctionTree): WeighedTree {
    const { byStack } = this.selection();
    const self = byStack.map((values) => gather(values, tree.nodeOfStack, tree.fn.length));
    return { tree, self, total: self.map((values) => tree.forest.totals(values)) };
  }
}
