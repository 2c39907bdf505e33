/** Which way a cost went, for the functions whose change `cairn diff` finds beyond noise. */
import type { ChangeFacts } from "../data/schema";
import type { Cost } from "./costs";

export class Changes {
  private readonly drift: number;
  private readonly significant: Record<"self" | "total", Set<number>>;

  constructor({ drift, self, total }: ChangeFacts) {
    this.drift = drift;
    this.significant = { self: new Set(self), total: new Set([...self, ...total]) };
  }

  /** From -1, all gone, to 1, all new; 0 within noise. What all functions share is discounted. */
  strength(fn: number, kind: "self" | "total", { weight, oldWeight }: Cost): number {
    if (!this.significant[kind].has(fn)) return 0;
    const expected = oldWeight * this.drift;
    return (weight - expected) / (Math.max(Math.abs(weight), Math.abs(expected)) || 1);
  }
}
