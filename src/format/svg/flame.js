// Zoom and search. Each frame is an <svg class="f">, with parents before their children. Its
// data-at holds where it starts and how wide it is, as parts of the whole.
"use strict";
(() => {
  const LABEL_PIXELS = 14;
  const byId = (id) => document.getElementById(id);
  const path = [];
  const frames = Array.from(document.querySelectorAll(".f"), (element) => {
    const [start, width, depth] = element.dataset.at.split(" ").map(Number);
    const tip = element.firstElementChild.textContent.split("\n");
    const frame = { element, start, width, tip, name: tip[0], parent: path[depth - 1] };
    path[depth] = element.frame = frame;
    return frame;
  });
  let zoomed = frames[0];

  function place(frame, start, width, pixels) {
    frame.element.setAttribute("x", `${100 * start}%`);
    frame.element.setAttribute("width", `${100 * width}%`);
    frame.element.lastElementChild.textContent = width * pixels < LABEL_PIXELS ? "" : frame.name;
  }

  function zoom(target) {
    zoomed = target;
    const pixels = byId("frames").width.baseVal.value;
    const above = new Set();
    for (let frame = target.parent; frame; frame = frame.parent) above.add(frame);
    for (const frame of frames) {
      frame.inside = frame === target || Boolean(frame.parent?.inside);
      frame.element.classList.toggle("above", above.has(frame));
      frame.element.classList.toggle("hidden", !frame.inside && !above.has(frame));
      if (above.has(frame)) place(frame, 0, 1, pixels);
      else if (frame.inside)
        place(
          frame,
          (frame.start - target.start) / target.width,
          frame.width / target.width,
          pixels,
        );
    }
    byId("reset").classList.toggle("hidden", target === frames[0]);
  }

  // Names such as `f(int)` and `a[i` are found as they are typed; a regular expression works too.
  function matcher(text) {
    const holds = (name) => name.toLowerCase().includes(text.toLowerCase());
    try {
      const pattern = new RegExp(text, "i");
      return (name) => holds(name) || pattern.test(name);
    } catch {
      return holds;
    }
  }

  function search(text) {
    const matches = matcher(text);
    let share = 0;
    for (const frame of frames) {
      const hit = Boolean(text && frame.parent) && matches(frame.name);
      if (hit && !frame.parent.counted) share += frame.width;
      frame.counted = hit || Boolean(frame.parent?.counted);
      frame.element.classList.toggle("match", hit);
    }
    byId("matched").textContent = text ? `${(100 * share).toFixed(1)}% matched` : "";
  }

  const frameOf = (event) => event.target.closest(".f")?.frame;
  const box = byId("search");
  box.parentNode.classList.remove("hidden");
  box.addEventListener("input", () => search(box.value));
  byId("reset").addEventListener("click", () => zoom(frames[0]));
  byId("frames").addEventListener("click", (event) => zoom(frameOf(event) ?? zoomed));
  byId("frames").addEventListener("mouseover", (event) => {
    const [name, ...facts] = frameOf(event)?.tip ?? [];
    byId("details").textContent = name ? [...facts, name].join(" · ") : "";
  });
  window.addEventListener("resize", () => zoom(zoomed));
  window.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      search((box.value = ""));
      zoom(frames[0]);
    } else if (event.key === "/" && event.target !== box) {
      event.preventDefault();
      box.focus();
    }
  });
  zoom(zoomed);
})();
