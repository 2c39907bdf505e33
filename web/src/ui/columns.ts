/** Plain columns for any table. The title, in lower case and with dashes, is the id. */
import { type Child, element } from "./dom";
import type { TableColumn } from "./table";

export function column<Row>(
  title: string,
  style: string,
  cell: (row: Row) => Child[],
): TableColumn<Row> {
  return { id: title.toLowerCase().replaceAll(" ", "-"), title, style, cell };
}

export function textColumn<Row>(
  title: string,
  style: string,
  value: (row: Row) => string,
): TableColumn<Row> {
  const cell = (row: Row): Child[] => [
    element("span", { class: "name", title: value(row) }, value(row)),
  ];
  return { ...column(title, style, cell), value };
}

export function figureColumn<Row>(
  title: string,
  value: (row: Row) => number,
  spell: (value: number) => string,
): TableColumn<Row> {
  return { ...column(title, "figure amount", (row: Row) => [spell(value(row))]), value };
}

/** Of a time since the start. */
export function momentColumn<Row>(title: string, value: (row: Row) => number): TableColumn<Row> {
  return column(title, "figure moment", (row) => [`${(value(row) / 1e9).toFixed(6)} s`]);
}
