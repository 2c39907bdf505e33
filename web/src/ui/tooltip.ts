/** The one box that follows the pointer. */
import { type Child, element, fill } from "./dom";

const GAP = 14;
const MARGIN = 6;

export class Tooltip {
  readonly element = element("div", { class: "tooltip", role: "tooltip", hidden: "" });

  /** Beside a point of the window, on the side that has room. */
  show(x: number, y: number, ...content: Child[]): void {
    fill(this.element, ...content);
    this.element.hidden = false;
    const { offsetWidth: width, offsetHeight: height } = this.element;
    const left = Math.max(MARGIN, Math.min(x + GAP, innerWidth - width - MARGIN));
    const top = y + GAP + height < innerHeight ? y + GAP : Math.max(MARGIN, y - GAP - height);
    this.element.style.translate = `${Math.round(left)}px ${Math.round(top)}px`;
  }

  hide(): void {
    this.element.hidden = true;
  }
}
