/** A tree in flat arrays. Node 0 is the root, and a parent's id is smaller than its children's. */
export class Forest {
  /** The nodes in each node's subtree, itself included. */
  private readonly size: Uint32Array;
  /** Each node's place in depth-first order, and the reverse. */
  private readonly place: Uint32Array;
  private readonly order: Uint32Array;

  constructor(readonly parent: Uint32Array) {
    const count = parent.length;
    const size = (this.size = new Uint32Array(count).fill(1));
    const place = (this.place = new Uint32Array(count));
    const order = (this.order = new Uint32Array(count));
    for (let node = count - 1; node; node--) size[parent[node]] += size[node];

    const used = new Uint32Array(count);
    for (let node = 1; node < count; node++) {
      const above = parent[node];
      place[node] = place[above] + 1 + used[above];
      used[above] += size[node];
      order[place[node]] = node;
    }
  }

  children(node: number): number[] {
    const { order, size, place } = this;
    const found = [];
    const end = place[node] + size[node];
    for (let at = place[node] + 1; at < end; at += size[order[at]]) found.push(order[at]);
    return found;
  }

  /** A node and all its descendants. */
  subtree(node: number): Uint32Array {
    return this.order.subarray(this.place[node], this.place[node] + this.size[node]);
  }

  /** From each node's own value to its subtree's. */
  totals(self: Float64Array): Float64Array {
    const { parent } = this;
    const total = self.slice();
    for (let node = total.length - 1; node; node--) total[parent[node]] += total[node];
    return total;
  }

  /**
   * The nodes whose key none of their ancestors has. Adding up their totals by key counts each
   * sample once, however deep a recursion goes. A key of 0 leaves a node out, as `among` does all
   * that it does not list.
   */
  outermost(keyCount: number, keyOf: (node: number) => number, among?: number[]): Keyed {
    const { order, size, place } = this;
    const places = among && Uint32Array.from(among, (node) => place[node]).sort();
    const { length } = places ?? order;
    const coveredUntil = new Uint32Array(keyCount);
    const nodes = new Uint32Array(length);
    const keys = new Uint32Array(length);
    let count = 0;
    for (let i = places ? 0 : 1; i < length; i++) {
      const at = places ? places[i] : i;
      const node = order[at];
      const key = keyOf(node);
      if (!key || at < coveredUntil[key]) continue;
      coveredUntil[key] = at + size[node];
      nodes[count] = node;
      keys[count++] = key;
    }
    return { keyCount, nodes: nodes.slice(0, count), keys: keys.slice(0, count) };
  }
}

/** Some nodes, each with a key below `keyCount`. */
export interface Keyed {
  keyCount: number;
  nodes: Uint32Array;
  keys: Uint32Array;
}

export function sumByKey({ keyCount, nodes, keys }: Keyed, values: Float64Array): Float64Array {
  const sums = new Float64Array(keyCount);
  for (let i = 0; i < nodes.length; i++) sums[keys[i]] += values[nodes[i]];
  return sums;
}

/** Adds each value to the place that `target` gives for its index. */
export function gather(
  values: Float64Array,
  target: ArrayLike<number>,
  size: number,
): Float64Array {
  const sums = new Float64Array(size);
  for (let i = 0; i < values.length; i++) sums[target[i]] += values[i];
  return sums;
}
