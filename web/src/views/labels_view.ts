/** The cost of each label's samples. */
import type { App, View } from "../app";
import type { Label } from "../data/schema";
import { type LabelCost, labelCosts } from "../model/labels";
import { Memo } from "../model/memo";
import { column, textColumn } from "../ui/columns";
import { button, caveat, element, fill } from "../ui/dom";
import { Table } from "../ui/table";
import { plainColumn } from "./cost_columns";

export class LabelsView implements View {
  readonly element: HTMLElement;
  private readonly table: Table<LabelCost>;
  private readonly caption = caveat();
  private readonly rows = new Memo<LabelCost[]>();

  constructor(private readonly app: App) {
    const link = (label: Label): HTMLElement =>
      button({ class: "name link", tabindex: -1 }, () => this.choose(label), label.value || '""');
    this.table = new Table<LabelCost>(app, {
      id: "labels",
      label: "Labels",
      defaultSort: "key",
      marksCursor: true,
      columns: [
        plainColumn(app, "total", ({ cost }: LabelCost) => cost),
        textColumn("Key", "place key", ({ key }) => key),
        {
          ...column("Value", "grow", (label: Label) => [link(label)]),
          value: ({ value }) => value,
        },
      ],
      onOpen: (label) => this.choose(label),
    });
    this.element = element("div", "view", this.caption, this.table.element);
  }

  focus(): void {
    this.table.element.focus();
  }

  update(): void {
    const { profile, analysis } = this.app;
    const selection = analysis.selection();
    const rows = this.rows.get([selection, this.table.sort], () =>
      this.table.sorted(
        labelCosts(profile, selection).sort((a, b) => b.cost.weight - a.cost.weight),
      ),
    );
    const hint = "Shares are of the selected samples. Click a value to keep only those with it.";
    fill(this.caption, rows.length ? hint : "No selected sample has a label.");
    this.table.showAnew(rows);
  }

  private choose({ key, value }: Label): void {
    const others = this.app.state.where.filter((label) => label.key !== key);
    this.app.store.go({ where: [...others, { key, value }], view: "flame" });
  }
}
