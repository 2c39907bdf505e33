/** Builds elements. A string always becomes text. */

export type Child = Node | string | null | false;
type Attributes = Record<string, string | number | boolean | undefined>;

function present(children: Child[]): (Node | string)[] {
  return children.filter((child) => child !== null && child !== false);
}

/** Attributes that are undefined are left out. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes | string = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  const named = typeof attributes === "string" ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(named)) {
    if (value !== undefined) made.setAttribute(name, String(value));
  }
  made.append(...present(children));
  return made;
}

export function button(
  attributes: Attributes | string,
  onClick: (event: MouseEvent) => void,
  ...children: Child[]
): HTMLButtonElement {
  const made = element("button", attributes, ...children);
  made.addEventListener("click", onClick);
  return made;
}

/** Replaces what `parent` holds. If the keyboard was there, it stays on the like of its button. */
export function fill(parent: HTMLElement, ...children: Child[]): void {
  const buttons = (): Element[] => [...parent.querySelectorAll("button")];
  const focused = document.activeElement ? buttons().indexOf(document.activeElement) : -1;
  parent.replaceChildren(...present(children));
  if (focused < 0) return;
  const next = buttons().at(focused) ?? buttons().at(-1);
  if (next instanceof HTMLElement) next.focus({ preventScroll: true });
}

/** A line of explanation above a table. */
export function caveat(...text: Child[]): HTMLElement {
  return element("p", "caveat", ...text);
}

/** A value after its name. */
export function pair(key: string, ...value: Child[]): HTMLElement {
  return element("div", "pair", element("span", "muted", key), element("span", {}, ...value));
}

/** What stands in for a view that has nothing to show. */
export function notice(headline: string, ...rest: Child[]): HTMLElement {
  const lines = present(rest).map((line) => element("p", {}, line));
  return element("div", { class: "notice", role: "status" }, element("h2", {}, headline), ...lines);
}

/** Sizes a canvas for the screen's density, clears it, and scales it to CSS pixels. */
export function prepareCanvas(
  canvas: HTMLCanvasElement,
  width: number,
  height: number,
): CanvasRenderingContext2D {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d");
  if (!context) throw new Error("this browser cannot draw on a canvas");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

export function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(value, most));
}

/** The browser forgets how far elements were scrolled once they leave the page. */
export function saveScroll(top: Element): () => void {
  const places = [top, ...top.querySelectorAll("*")]
    .map((part) => ({ part, left: part.scrollLeft, top: part.scrollTop }))
    .filter(({ left, top }) => left || top);
  return () => places.forEach(({ part, left, top }) => part.scrollTo(left, top));
}

/** When a button gives way to something else, the rest of a double click is not meant for that. */
export function guardDoubleClicks(): void {
  let pressed: Element | null = null;
  const guard = (event: MouseEvent): void => {
    if (event.detail < 2) pressed = event.target instanceof Element ? event.target : null;
    else if (pressed?.closest("button") && !pressed.isConnected) event.stopPropagation();
  };
  window.addEventListener("click", guard, { capture: true });
  window.addEventListener("dblclick", guard, { capture: true });
}

/**
 * Runs the handler of a key that is pressed without Ctrl, Alt or Meta, if there is one. A letter is
 * a capital with Shift, whatever Caps Lock says.
 */
export function dispatchKey(
  event: KeyboardEvent,
  handlers: Partial<Record<string, () => void>>,
): void {
  const letter = event.shiftKey ? event.key.toUpperCase() : event.key.toLowerCase();
  const handler = handlers[event.key.length === 1 ? letter : event.key];
  if (!handler || event.ctrlKey || event.altKey || event.metaKey) return;
  event.preventDefault();
  event.stopPropagation();
  handler();
}
