/** The figures that are added up together, for one thing and for a column of things. */

export interface Cost {
  /** In the event's unit. */
  weight: number;
  count: number;
  /** Of the old profile in a differential page; otherwise 0. */
  oldWeight: number;
  oldCount: number;
  /** What decides a frame's width and whether a thing is listed. Never negative. */
  size: number;
}

export const NO_COST: Cost = { weight: 0, count: 0, oldWeight: 0, oldCount: 0, size: 0 };

export function addCosts(costs: readonly Cost[]): Cost {
  const sum = { ...NO_COST };
  for (const cost of costs) {
    sum.weight += cost.weight;
    sum.count += cost.count;
    sum.size += cost.size;
    sum.oldWeight += cost.oldWeight;
    sum.oldCount += cost.oldCount;
  }
  return sum;
}

export class Costs {
  /** `size` may be the same array as `weight`, which saves adding it up twice. */
  constructor(
    readonly weight: Float64Array,
    readonly count: Float64Array,
    readonly size: Float64Array,
    readonly old?: { weight: Float64Array; count: Float64Array },
  ) {}

  /** Regroups every figure in the same way. */
  map(regroup: (values: Float64Array) => Float64Array): Costs {
    const weight = regroup(this.weight);
    return new Costs(
      weight,
      regroup(this.count),
      this.size === this.weight ? weight : regroup(this.size),
      this.old && { weight: regroup(this.old.weight), count: regroup(this.old.count) },
    );
  }

  at(index: number): Cost {
    return {
      weight: this.weight[index],
      count: this.count[index],
      oldWeight: this.old?.weight[index] ?? 0,
      oldCount: this.old?.count[index] ?? 0,
      size: this.size[index],
    };
  }

  /** Whether any sample is behind that index, even one that weighs nothing. */
  has(index: number): boolean {
    return this.size[index] > 0 || this.count[index] > 0 || (this.old?.count[index] ?? 0) > 0;
  }

  /** The indexes above 0 that have samples, largest first. */
  ranked(): number[] {
    const found = [];
    for (let index = 1; index < this.size.length; index++) if (this.has(index)) found.push(index);
    return found.sort((a, b) => this.size[b] - this.size[a]);
  }

  sum(indexes: readonly number[]): Cost {
    return addCosts(indexes.map((index) => this.at(index)));
  }
}
