/** Selected text of a table is copied as a line for each row, with tabs between its parts. */

function textWithin(range: Range, node: Node): string {
  const part = new Range();
  part.selectNodeContents(node);
  if (node.contains(range.startContainer)) part.setStart(range.startContainer, range.startOffset);
  if (node.contains(range.endContainer)) part.setEnd(range.endContainer, range.endOffset);
  return range.intersectsNode(node) ? part.toString() : "";
}

/** Null unless some text inside `table` is selected. */
export function selectedRange(table: HTMLElement): Range | null {
  const selection = getSelection();
  const isInside = selection && !selection.isCollapsed && table.contains(selection.anchorNode);
  return isInside ? selection.getRangeAt(0) : null;
}

export function copyRows(table: HTMLElement, event: ClipboardEvent): void {
  const range = selectedRange(table);
  if (!range) return;
  const lines = [...table.querySelectorAll(".row")]
    .filter((row) => range.intersectsNode(row))
    .map((row) => [...row.children].flatMap((cell) => [...cell.childNodes]))
    .map((parts) => parts.map((part) => textWithin(range, part)).filter(Boolean));
  event.clipboardData?.setData("text/plain", lines.map((parts) => parts.join("\t")).join("\n"));
  event.preventDefault();
}
