/** The columns that the tables of functions share. */
import type { App } from "../app";
import type { Kind } from "../model/change";
import type { Cost } from "../model/costs";
import { textColumn } from "../ui/columns";
import { functionLabel, meter } from "../ui/describe";
import { element } from "../ui/dom";
import * as format from "../ui/format";
import type { TableColumn } from "../ui/table";
import { changeFigure } from "../ui/verdicts";

const TITLES = { self: "Self", total: "Total" };

export function plainColumn<Row>(
  app: App,
  kind: Kind,
  costOf: (row: Row) => Cost,
  whole = (): number => app.analysis.whole().weight,
): TableColumn<Row> {
  return {
    id: kind,
    title: TITLES[kind],
    style: "figure cost",
    value: (row) => costOf(row).weight,
    cell: (row) => {
      const { weight, count } = costOf(row);
      if (!weight && !count) return [];
      return [
        element("span", "amount wide-only", app.amount(weight)),
        element("span", "share", format.share(weight, whole())),
        meter(weight, whole()),
      ];
    },
  };
}

function diffColumns<Row>(
  app: App,
  kind: Kind,
  costOf: (row: Row) => Cost,
  functionOf: (row: Row) => number,
): TableColumn<Row>[] {
  const side = (id: string, title: string, field: "oldWeight" | "weight"): TableColumn<Row> => ({
    id: `${id}-${kind}`,
    title: `${title} ${kind}`,
    style: "figure amount wide-only",
    value: (row) => costOf(row)[field],
    cell: (row) => [costOf(row).size > 0 && app.amount(costOf(row)[field])],
  });
  const change: TableColumn<Row> = {
    id: kind,
    title: `${TITLES[kind]} change`,
    style: "figure change",
    value: (row) => Math.abs(costOf(row).weight - costOf(row).oldWeight),
    cell: (row) => [changeFigure(app, functionOf(row), kind, costOf(row))],
  };
  return [side("old", "Old", "oldWeight"), side("new", "New", "weight"), change];
}

export function costColumns<Row>(
  app: App,
  kind: Kind,
  costOf: (row: Row) => Cost,
  functionOf: (row: Row) => number,
): TableColumn<Row>[] {
  return app.isDiff ? diffColumns(app, kind, costOf, functionOf) : [plainColumn(app, kind, costOf)];
}

export function nameColumn<Row>(app: App, functionOf: (row: Row) => number): TableColumn<Row> {
  return {
    id: "name",
    title: "Function",
    style: "grow",
    value: (row) => app.label(functionOf(row)),
    cell: (row) => functionLabel(app, functionOf(row)),
  };
}

/** The module, and then the file. A differential page has little room for either. */
export function placeColumns<Row>(
  { profile, isDiff }: App,
  functionOf: (row: Row) => number,
): TableColumn<Row>[] {
  const style = isDiff ? "place roomy-only" : "place";
  const module = textColumn<Row>("Module", style, (row) => profile.module(functionOf(row)).name);
  const file = textColumn<Row>("File", "place file", (row) => profile.definition(functionOf(row)));
  return isDiff ? [module] : [module, file];
}
