/**
 * The colours of the canvases. Kinds of code differ in lightness as well as hue, and changes run
 * from blue to red, so that both can be told apart with any kind of colour blindness.
 */
import { ORIGIN, type Profile } from "../data/profile";

type Hsl = readonly [hue: number, saturation: number, lightness: number];

interface Scheme {
  /** By origin. */
  origins: readonly Hsl[];
  /** For text on a frame. */
  ink: string;
  fadedInk: string;
  faded: string;
  /** The two colours of a filler. */
  filler: string;
  hatch: string;
  /** Of a frame that holds an undrawn match. */
  mark: string;
  outline: string;
  blocked: string;
  runnable: string;
  track: string;
  unchanged: Hsl;
  more: Hsl;
  less: Hsl;
}

const LIGHT: Scheme = {
  origins: [
    [36, 94, 69],
    [205, 76, 77],
    [322, 46, 68],
    [158, 44, 52],
    [82, 58, 78],
    [220, 10, 88],
  ],
  ink: "#17191f",
  fadedInk: "#6a707c",
  faded: "#eef0f3",
  filler: "#e6e9ee",
  hatch: "#c9ced8",
  mark: "#1d5fc4",
  outline: "#17191f",
  blocked: "#dde1e8",
  runnable: "#4b3fb5",
  track: "#3f8794",
  unchanged: [220, 10, 89],
  more: [8, 88, 66],
  less: [210, 84, 64],
};

const DARK: Scheme = {
  origins: [
    [34, 76, 60],
    [205, 54, 68],
    [322, 36, 61],
    [158, 42, 46],
    [82, 44, 70],
    [220, 8, 74],
  ],
  ink: "#101217",
  fadedInk: "#949ba8",
  faded: "#262a32",
  filler: "#323741",
  hatch: "#4a515e",
  mark: "#7db3ff",
  outline: "#ffffff",
  blocked: "#343a45",
  runnable: "#d6d0ff",
  track: "#5aa5b2",
  unchanged: [220, 7, 66],
  more: [8, 86, 62],
  less: [210, 88, 60],
};

function css([hue, saturation, lightness]: Hsl): string {
  return `hsl(${hue} ${saturation}% ${lightness}%)`;
}

/** From -1 to 1, and the same for a name in every profile. */
function jitter(name: string): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
  return Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) / 2 ** 31;
}

export class Palette {
  readonly scheme: Scheme;
  private readonly known = new Map<number, string>();

  constructor(
    private readonly profile: Profile,
    readonly dark: boolean,
  ) {
    this.scheme = dark ? DARK : LIGHT;
  }

  origin(origin: number): string {
    return css(this.scheme.origins[origin]);
  }

  /** Its origin's colour, a shade off so that neighbours stand apart. */
  function(fn: number): string {
    let colour = this.known.get(fn);
    if (!colour) {
      const origin = this.profile.functionOrigin[fn];
      const [hue, saturation, lightness] = this.scheme.origins[origin];
      const shift = origin === ORIGIN.marker ? 0 : jitter(this.profile.name(fn));
      colour = css([hue + 6 * shift, saturation, lightness + 3.5 * shift]);
      this.known.set(fn, colour);
    }
    return colour;
  }

  /** From -1, all gone, through 0 to 1, all new. */
  change(strength: number): string {
    const { unchanged, more, less } = this.scheme;
    if (!strength) return css(unchanged);
    const [hue, saturation, lightness] = strength > 0 ? more : less;
    const part = 0.3 + 0.7 * Math.min(1, Math.abs(strength));
    const mixed = unchanged[2] + (lightness - unchanged[2]) * part;
    return css([hue, saturation * (this.dark ? part : 1), mixed]);
  }
}
