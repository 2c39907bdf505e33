/** The call tree as a table whose rows open. */
import type { App, View } from "../app";
import { type CallNode, follow, pathTo } from "../model/call_node";
import { Memo } from "../model/memo";
import { largestPlaces, placesOf } from "../model/search";
import { marksOf } from "../model/selection";
import { functionLabel } from "../ui/describe";
import { type Child, dispatchKey, element } from "../ui/dom";
import { Table } from "../ui/table";
import { costColumns, nameColumn, placeColumns } from "./cost_columns";

/** A row starts open if it has this much of the whole. */
const OPEN_SHARE = 0.1;
/** Opening a whole branch stops after this many rows. */
const MOST_OPENED = 20_000;

export class TreeView implements View {
  readonly element: HTMLElement;
  private readonly table: Table<CallNode>;
  private readonly rows = new Memo<CallNode[]>();
  /** A number for each path, which outlives the nodes of one selection. */
  private readonly pathIds = new Map<string, number>();
  private readonly nodeIds = new WeakMap<CallNode, number>();
  /** By path: what the reader has opened or closed. */
  private readonly opened = new Map<number, boolean>();
  private toggles = 0;
  /** The selected function, as of the last update. */
  private revealed = 0;

  constructor(private readonly app: App) {
    const functionOf = (node: CallNode): number => node.fn;
    const costs = (["total", "self"] as const).flatMap((kind) =>
      costColumns(app, kind, (node: CallNode) => node[kind], functionOf),
    );
    this.table = new Table<CallNode>(app, {
      id: "tree",
      label: "Call tree",
      role: "treegrid",
      defaultSort: "total",
      columns: [
        ...costs,
        { ...nameColumn(app, functionOf), cell: (node) => this.nameCell(node) },
        ...placeColumns(app, functionOf).slice(0, app.isDiff ? 0 : 1),
      ],
      marksCursor: true,
      decorate: (row, node) => this.decorate(row, node),
      onDraw: (nodes) => this.indent(nodes),
      onCursor: (node) => app.select(node.fn),
      onOpen: (node) => this.setOpen([node], !this.isOpen(node)),
    });
    const list = this.table.element;
    list.addEventListener("keydown", (event) => this.onKey(event));
    list.addEventListener("click", (event) => this.onClick(event), { capture: true });
    this.element = element("div", "view", list);
  }

  focus(): void {
    this.table.element.focus();
  }

  update(): void {
    const { selected } = this.app.state;
    this.showRows();
    if (selected !== this.revealed && selected !== this.table.current?.fn)
      this.revealFunction(selected);
    this.revealed = selected;
  }

  reveal(path: number[]): void {
    const node = follow(this.app.analysis.root(), path);
    const callers = [];
    for (let above = node.parent; above?.parent; above = above.parent) callers.push(above);
    this.setOpen(callers.reverse(), true);
    this.table.list.cursor = this.table.rows.indexOf(node);
    this.showRows();
    this.table.revealCursor();
  }

  /** At its costliest place. */
  private revealFunction(fn: number): void {
    const { analysis, profile, state } = this.app;
    const shown = analysis.shownTree();
    const node = largestPlaces(shown, placesOf(shown, marksOf([fn], profile.functionCount))).at(0);
    if (node) this.reveal(pathTo(shown, node, state.invert));
  }

  private showRows(): void {
    const root = this.app.analysis.root();
    const current = this.table.current && this.nodeIds.get(this.table.current);
    const rows = this.rows.get([root, this.table.sort, this.toggles], () => this.flatten(root));
    if (rows !== this.table.rows) {
      this.table.list.cursor = rows.findIndex((node) => this.nodeIds.get(node) === current);
    }
    this.table.show(rows);
  }

  /** The style sheet indents by these, so that the rows in sight keep room for their names. */
  private indent(nodes: readonly CallNode[]): void {
    const depths = nodes.map(({ depth }) => depth);
    const { style } = this.table.element;
    style.setProperty("--shallowest", `${Math.min(...depths)}`);
    style.setProperty("--levels", `${Math.max(...depths) - Math.min(...depths) || 1}`);
  }

  /** Parents are always asked about before their children. */
  private idOf(node: CallNode): number {
    let id = this.nodeIds.get(node);
    if (id === undefined) {
      const above = node.parent && this.nodeIds.get(node.parent);
      const path = `${above ?? (this.app.state.invert ? "inverted" : "")}/${node.fn}`;
      id = this.pathIds.get(path) ?? this.pathIds.size;
      this.pathIds.set(path, id);
      this.nodeIds.set(node, id);
    }
    return id;
  }

  private isOpen(node: CallNode): boolean {
    const isLarge = node.total.size >= OPEN_SHARE * this.app.analysis.whole().size;
    return this.opened.get(this.idOf(node)) ?? (isLarge && !this.app.state.invert);
  }

  private flatten(root: CallNode): CallNode[] {
    const rows = [];
    const waiting = this.table.sorted(root.children()).reverse();
    for (let node = waiting.pop(); node; node = waiting.pop()) {
      rows.push(node);
      if (!this.isOpen(node)) continue;
      for (const child of this.table.sorted(node.children()).reverse()) waiting.push(child);
    }
    return rows;
  }

  private setOpen(nodes: CallNode[], open: boolean): void {
    for (const node of nodes) this.opened.set(this.idOf(node), open);
    this.toggles++;
    this.showRows();
  }

  private openBranch(top: CallNode): void {
    const nodes = [top];
    for (let i = 0; i < nodes.length && nodes.length < MOST_OPENED; i++) {
      for (const child of nodes[i].children()) nodes.push(child);
    }
    this.setOpen(nodes, true);
  }

  private nameCell(node: CallNode): Child[] {
    const twisty = element("span", node.children().length ? "twisty" : "twisty none");
    twisty.style.setProperty("--depth", `${node.depth}`);
    return [twisty, ...functionLabel(this.app, node.fn, node.inlined)];
  }

  private decorate(row: HTMLElement, node: CallNode): void {
    row.setAttribute("aria-level", `${node.depth}`);
    if (node.children().length) row.setAttribute("aria-expanded", `${this.isOpen(node)}`);
    const { matches } = this.app.analysis.search();
    if (matches?.[node.fn]) row.classList.add("match");
    else if (matches && !this.isOpen(node) && node.holds(matches)) row.classList.add("holds-match");
  }

  private onClick(event: MouseEvent): void {
    if (!(event.target instanceof Element && event.target.matches(".twisty"))) return;
    event.stopPropagation();
    const node = this.table.rows[this.table.list.indexAt(event)];
    this.setOpen([node], !this.isOpen(node));
  }

  private onKey(event: KeyboardEvent): void {
    const { list, rows, current: node } = this.table;
    if (!node) return;
    const hasChildren = node.children().length > 0;
    const isOpen = hasChildren && this.isOpen(node);
    dispatchKey(event, {
      ArrowRight: () => {
        if (isOpen) list.moveTo(list.cursor + 1);
        else if (hasChildren) this.setOpen([node], true);
      },
      ArrowLeft: () => {
        if (isOpen) this.setOpen([node], false);
        else if (node.parent?.parent) list.moveTo(rows.indexOf(node.parent));
      },
      "*": () => this.openBranch(node),
    });
  }
}
