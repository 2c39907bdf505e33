function same(a: unknown, b: unknown): boolean {
  if (!Array.isArray(a) || !Array.isArray(b)) return a === b;
  return a.length === b.length && a.every((item, i) => same(item, b[i]));
}

/** Keeps the last result for as long as its inputs stay equal. Arrays are equal by their items. */
export class Memo<Result> {
  private last: { inputs: unknown[]; result: Result } | undefined;

  get(inputs: unknown[], compute: () => Result): Result {
    if (!this.last || !same(this.last.inputs, inputs)) this.last = { inputs, result: compute() };
    return this.last.result;
  }
}
