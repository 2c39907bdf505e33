/** Numbers as people read them, whatever the browser's language. */

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 3 });
const TIME_UNITS = [
  ["s", 1e9],
  ["ms", 1e6],
  ["µs", 1e3],
] as const;
const SIZE_UNITS = [
  ["TiB", 2 ** 40],
  ["GiB", 2 ** 30],
  ["MiB", 2 ** 20],
  ["KiB", 2 ** 10],
] as const;

export function number(value: number): string {
  return GROUPED.format(value);
}

export function plural(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

function scaled(
  value: number,
  units: readonly (readonly [string, number])[],
  base: string,
): string {
  const unit = units.find(([, size]) => Math.abs(value) >= size * 0.9995);
  if (!unit) return `${number(Math.round(value))} ${base}`;
  const amount = value / unit[1];
  const digits = Math.abs(amount) >= 99.95 ? number(Math.round(amount)) : amount.toPrecision(3);
  return `${digits} ${unit[0]}`;
}

export function duration(ns: number): string {
  return ns ? scaled(ns, TIME_UNITS, "ns") : "0 s";
}

/** A moment since the start, as a number of seconds without needless zeros. */
export function seconds(ns: number): string {
  return (ns / 1e9).toFixed(9).replace(/\.?0+$/, "");
}

/** For a round duration, which needs no trailing zeros. */
export function roundDuration(ns: number): string {
  return duration(ns)
    .replace(/(\.\d*?)0+ /, "$1 ")
    .replace(". ", " ");
}

export function amount(value: number, unit: string): string {
  if (unit === "nanoseconds") return duration(value);
  return unit === "bytes" ? scaled(value, SIZE_UNITS, "B") : number(value);
}

/** Only none is 0.0% and only all is 100.0%. */
export function share(part: number, whole: number): string {
  const percent = whole ? (100 * part) / whole : 0;
  if (percent > 0 && percent < 0.05) return "<0.1%";
  if (percent >= 99.95 && percent < 100 - 1e-9) return ">99.9%";
  return `${percent.toFixed(1)}%`;
}

export function signed(value: number, spell: (size: number) => string): string {
  return (value > 0 ? "+" : value < 0 ? "−" : "") + spell(Math.abs(value));
}

const UNSAFE = /[\p{Cc}\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/gu;

/** Spells out the characters that would be invisible, or would reorder the text around them. */
export function visible(text: string): string {
  return text.replace(UNSAFE, (character) =>
    character === "\t" ? character : `\\u{${character.charCodeAt(0).toString(16)}}`,
  );
}

/** "a::b<c::d>::e" is "a::b<c::d>::" and "e". Where room is short, the second matters more. */
export function splitScope(name: string): [scope: string, own: string] {
  let depth = 0;
  let split = 0;
  for (const { 0: token, index } of name.matchAll(/::|[<([{]|[>)\]}]/g)) {
    if (token !== "::") depth += "<([{".includes(token) ? 1 : -1;
    else if (!depth) split = index + token.length;
  }
  return [name.slice(0, split), name.slice(split)];
}
