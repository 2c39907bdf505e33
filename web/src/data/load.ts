/** Unpacks the two blocks of data in the page: each is gzipped, then written in base 64. */
import { visible } from "../ui/format";
import { Profile } from "./profile";
import type { Columns, Facts } from "./schema";

const ARRAY_OF_WIDTH = { 1: Uint8Array, 2: Uint16Array, 8: Float64Array };

function unpack(id: string): Response {
  const block = document.getElementById(id);
  if (!block) throw new Error("part of the file is missing");
  const text = atob(block.textContent);
  block.remove();
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

function joinPlanes(planes: Uint8Array, length: number): Uint32Array {
  const values = new Uint32Array(length);
  for (let i = 0; i < length; i++) {
    const low = planes[i] | (planes[length + i] << 8);
    values[i] = low | (planes[2 * length + i] << 16) | (planes[3 * length + i] << 24);
  }
  return values;
}

export async function loadProfile(): Promise<Profile> {
  const [bytes, text] = await Promise.all([
    unpack("columns").arrayBuffer(),
    unpack("facts").text(),
  ]);
  const facts = JSON.parse(text, (_, value: unknown) =>
    typeof value === "string" ? visible(value) : value,
  ) as Facts;
  const columns: Partial<Columns> = {};
  for (const { name, width, offset, length } of facts.columns) {
    columns[name] =
      width === 4
        ? joinPlanes(new Uint8Array(bytes, offset), length)
        : new ARRAY_OF_WIDTH[width](bytes, offset, length);
  }
  // V8 keeps an object that grew key by key as a hash table, and reads a copy of it faster.
  return new Profile(facts, { ...columns } as Columns);
}
