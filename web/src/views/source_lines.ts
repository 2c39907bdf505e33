/** The rows of a function's listing: its sampled lines, and the text near them. */
import type { Profile } from "../data/profile";
import type { SourceFile } from "../data/schema";
import type { SelfAndTotal } from "../model/analysis";

export interface SourceRow {
  file: number;
  /** 0 for the row that names a file. */
  line: number;
  /** Where its cost is; 0 for a line without samples. */
  frame: number;
  text: string;
  /** Lines were left out before it. */
  afterGap: boolean;
}

/** Between sampled lines that are nearer than this, nothing is left out. */
const LONGEST_BRIDGE = 40;
const CONTEXT = 3;

function textOf(source: SourceFile | undefined, line: number): string | undefined {
  const excerpt = source?.excerpts.find(
    ({ firstLine, lines }) => line >= firstLine && line < firstLine + lines.length,
  );
  return excerpt?.lines[line - excerpt.firstLine];
}

function linesAround(anchors: number[]): number[] {
  const lines: number[] = [];
  for (const anchor of anchors.sort((a, b) => a - b)) {
    const last = lines.at(-1) ?? 0;
    const first = last && anchor - last <= LONGEST_BRIDGE ? last : anchor - CONTEXT;
    for (let line = Math.max(first, last + 1); line <= anchor + CONTEXT; line++) lines.push(line);
  }
  return lines;
}

function rowsOfFile(profile: Profile, fn: number, file: number, frames: number[]): SourceRow[] {
  const { frameLine, functionFile, functionLine } = profile.columns;
  const source = profile.facts.sources?.find((candidate) => candidate.file === file);
  const frameOfLine = new Map(frames.map((frame) => [frameLine[frame], frame]));
  const anchors = [...frameOfLine.keys(), functionFile[fn] === file ? functionLine[fn] : 0];
  const lines = linesAround(anchors.filter(Boolean)).filter(
    (line) => frameOfLine.has(line) || textOf(source, line) !== undefined,
  );

  const path = profile.facts.strings[file] || "Line not known";
  const heading = source?.problem ? `${path} (${source.problem})` : path;
  return [
    { file, line: 0, frame: frameOfLine.get(0) ?? 0, text: heading, afterGap: false },
    ...lines.map((line, i) => ({
      file,
      line,
      frame: frameOfLine.get(line) ?? 0,
      text: textOf(source, line) ?? "",
      afterGap: i > 0 && lines[i - 1] !== line - 1,
    })),
  ];
}

/** The costliest file comes first. */
export function sourceRows(profile: Profile, fn: number, costs: SelfAndTotal): SourceRow[] {
  const { frameFile } = profile.columns;
  const frames = costs.total.ranked();
  const files = new Set(frames.map((frame) => frameFile[frame]));
  return [...files].flatMap((file) => {
    const own = frames.filter((frame) => frameFile[frame] === file);
    return rowsOfFile(profile, fn, file, own);
  });
}

/** Tints a row's code by its cost. The least is still seen. */
export function setHeat(row: HTMLElement, cost: number, hottest: number): void {
  row.style.setProperty("--heat", `${cost && 0.1 + (0.9 * cost) / hottest}`);
}
