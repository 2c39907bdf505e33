/** Every figure that the views show, worked out when first asked for and kept while it holds. */
import type { Profile } from "../data/profile";
import type { Listing } from "../data/schema";
import type { State } from "../state";
import { type CallNode, callTreeRoot, type WeighedTree } from "./call_node";
import type { Cost, Costs } from "./costs";
import { Forest, gather, sumByKey } from "./forest";
import { FunctionTree } from "./function_tree";
import { Memo } from "./memo";
import { Idleness } from "./idle";
import { labelSieve } from "./labels";
import { LoopPaths } from "./loop_paths";
import { findHandler, type Handler } from "./roots";
import { chosenEvents, Selection, type Sieve } from "./selection";
import { type Search, searchFunctions } from "./search";
import { Shape } from "./shape";
import { findSpans, spanSieve } from "./spans";

/** By function, or by frame. */
export interface SelfAndTotal {
  self: Costs;
  total: Costs;
}

export class Analysis {
  private stackForest: Forest | undefined;
  private loopPaths: LoopPaths[] | undefined;
  private spanRows: Map<string, number[]> | undefined;
  private readonly memos = {
    shape: new Memo<Shape>(),
    idle: new Memo<Idleness>(),
    handler: new Memo<Handler | null>(),
    where: new Memo<Sieve>(),
    span: new Memo<Sieve>(),
    selection: new Memo<Selection>(),
    allThreads: new Memo<Selection>(),
    tree: new Memo<FunctionTree>(),
    foldedTree: new Memo<FunctionTree>(),
    weighed: new Memo<WeighedTree>(),
    folded: new Memo<WeighedTree>(),
    root: new Memo<CallNode>(),
    functions: new Memo<SelfAndTotal>(),
    neighbours: new Memo<{ callers: Costs; callees: Costs }>(),
    lines: new Memo<SelfAndTotal>(),
    instructions: new Memo<SelfAndTotal>(),
    search: new Memo<Search>(),
    matched: new Memo<Cost>(),
  };

  constructor(
    private readonly profile: Profile,
    private readonly holder: { readonly state: State },
  ) {}

  events(): number[] {
    return chosenEvents(this.profile, this.holder.state.event);
  }

  shape(): Shape {
    const { state } = this.holder;
    const inputs = [JSON.stringify(state.filters), state.noInline, state.noKernel, state.noNative];
    return this.memos.shape.get(inputs, () => new Shape(this.profile, state));
  }

  /** Null unless what is idle is to be left out. */
  idle(): Idleness | null {
    const { noIdle, range } = this.holder.state;
    if (!noIdle) return null;
    return this.memos.idle.get([range?.from, range?.to], () => new Idleness(this.profile, range));
  }

  loops(): LoopPaths[] {
    const { profile } = this;
    return (this.loopPaths ??= (profile.facts.pumps ?? []).map((p) => new LoopPaths(profile, p)));
  }

  /** The row of Roots that is shown alone, if one is. */
  handler(): Handler | null {
    const { handler } = this.holder.state;
    if (!handler.length) return null;
    return this.memos.handler.get([handler], () => findHandler(this.loops(), handler));
  }

  /** Null unless labels are chosen. */
  where(): Sieve | null {
    const { where } = this.holder.state;
    if (!where.length) return null;
    return this.memos.where.get([JSON.stringify(where)], () => labelSieve(this.profile, where));
  }

  /** The rows of all spans, by name. */
  spans(): Map<string, number[]> {
    return (this.spanRows ??= findSpans(this.profile));
  }

  selection(): Selection {
    const { threads } = this.holder.state;
    return threads.length ? this.select(this.memos.selection, threads) : this.allThreads();
  }

  /** The selection as it would be with no lane picked. */
  allThreads(): Selection {
    return this.select(this.memos.allThreads, []);
  }

  /** The selection as it would be of another event. It is not kept. */
  ofEvent(event: number): Selection {
    const { threads, range } = this.holder.state;
    return new Selection(this.profile, this.shape(), [event], threads, range, this.sieves());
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

  /** What the flame graph and the call tree are made of. */
  shownTree(): WeighedTree {
    if (!this.holder.state.fold) return this.weighed();
    const tree = this.memos.foldedTree.get([this.shape()], () => this.plant(this.shape(), true));
    return this.memos.folded.get([tree, this.selection()], () => this.weigh(tree));
  }

  root(): CallNode {
    const [tree, { invert }] = [this.shownTree(), this.holder.state];
    return this.memos.root.get([tree, invert], () => callTreeRoot(tree, invert));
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
    const { forest } = tree;
    const count = this.profile.functionCount;
    return this.memos.neighbours.get([total, fn], () => {
      const calls = tree.nodesOf(fn);
      const callees = calls.flatMap((node) => forest.children(node));
      return {
        callers: this.totalsBy(count, (node) => tree.fn[forest.parent[node]], calls),
        callees: this.totalsBy(count, (node) => tree.fn[node], callees),
      };
    });
  }

  /** Adds up the function tree's nodes by key, counting each sample once for each key. */
  totalsBy(keyCount: number, keyOf: (node: number) => number, among?: number[]): Costs {
    const { tree, total } = this.weighed();
    const keyed = tree.forest.outermost(keyCount, keyOf, among);
    return total.map((values) => sumByKey(keyed, values));
  }

  /** By frame, for the frames of one function. Frames of one line count as the first of them. */
  lines(fn: number): SelfAndTotal {
    const inputs = [this.selection(), fn];
    return this.memos.lines.get(inputs, () => this.byFrame(this.shape().linesOf(fn)));
  }

  /** By frame. Frames of one instruction count as the first of them. */
  instructions(listing: Listing): SelfAndTotal {
    const inputs = [this.selection(), listing];
    return this.memos.instructions.get(inputs, () =>
      this.byFrame(this.shape().instructionsOf(listing)),
    );
  }

  search(): Search {
    const { search } = this.holder.state;
    return this.memos.search.get([search], () => searchFunctions(this.profile, search));
  }

  /** Of the samples that hold any of `matches`. */
  matched(matches: Uint8Array): Cost {
    const { tree, total } = this.weighed();
    return this.memos.matched.get([total, matches], () =>
      this.totalsBy(2, (node) => matches[tree.fn[node]]).at(1),
    );
  }

  /** `countsAs` takes each frame to the one that is charged for it, or to 0. */
  private byFrame(countsAs: Uint32Array): SelfAndTotal {
    const { byStack } = this.selection();
    const { stackFrame } = this.profile.columns;
    const forest = (this.stackForest ??= new Forest(this.profile.stackCaller));
    const keyed = forest.outermost(countsAs.length, (stack) => countsAs[stackFrame[stack]]);
    const leaves = this.shape().leafFrame.map((frame) => countsAs[frame]);
    return {
      self: byStack.map((values) => gather(values, leaves, countsAs.length)),
      total: byStack.map((values) => sumByKey(keyed, forest.totals(values))),
    };
  }

  private span(): Sieve | null {
    const { span } = this.holder.state;
    if (!span) return null;
    return this.memos.span.get([JSON.stringify(span)], () =>
      spanSieve(this.profile, this.spans().get(span.name) ?? [], span),
    );
  }

  private sieves(): Sieve[] {
    return [this.idle(), this.handler(), this.where(), this.span()].filter(
      (sieve) => sieve !== null,
    );
  }

  private select(memo: Memo<Selection>, threads: number[]): Selection {
    const { range } = this.holder.state;
    const [shape, events, sieves] = [this.shape(), this.events(), this.sieves()];
    return memo.get(
      [shape, events, threads, range?.from, range?.to, sieves],
      () => new Selection(this.profile, shape, events, threads, range, sieves),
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
