/** How far the profile can be trusted, and what would make the next one better. */
import type { App, View } from "../app";
import { problemOf } from "../data/profile";
import { END } from "../data/schema";
import { Memo } from "../model/memo";
import { countArrived, lossesIn, measureQuality, type Quality } from "../model/quality";
import { meter } from "../ui/describe";
import { type Child, element, fill, pair } from "../ui/dom";
import * as format from "../ui/format";

const ADVICE = {
  complete: "The walk reached the entry of the program or of its thread.",
  truncated:
    "The copy of the stack ran out, so the outer frames are missing and these hang under " +
    "[truncated]. Record as root, which copies whole stacks.",
  broken:
    "No unwind rule led further, so these hang under [broken]. Build the code where they stop " +
    "with -fasynchronous-unwind-tables, or install its debug files.",
  guessed:
    "Some code had no unwind table, and a frame pointer was followed through it, so a caller " +
    "may be missing. This is usual for JIT code; give assembly its .cfi directives.",
  unknown: "The source of these samples does not say whether their stacks are whole.",
  kernel_only:
    "Kernel threads, and processes that were starting or exiting, have no user stack. They are " +
    "left out of the shares above.",
  lost:
    "These were taken but never arrived, and the timeline marks when. Record at a lower rate " +
    "with -F, or on a less busy machine.",
};
const NO_NAMES = "Install its debug symbols, or name their folder with --debug-dir.";
const MOST_MODULES = 50;

/** `of` names the whole, where that is not the section's. */
function figureRow(id: keyof typeof ADVICE, count: number, whole: number, of = ""): HTMLElement {
  const title = id[0].toUpperCase() + id.slice(1).replace("_", " ");
  const tone = id === "complete" ? "good" : id === "unknown" || id === "kernel_only" ? "" : "bad";
  return element(
    "div",
    { class: `finding ${count ? tone : "none"}`, "data-quality": id, "data-value": count },
    element(
      "span",
      "name",
      element("strong", {}, title),
      of && element("span", "muted", ` of ${of}`),
    ),
    element("span", "figure", format.share(count, whole)),
    meter(count, whole),
    element("span", "figure muted", format.number(count)),
    count > 0 && element("p", {}, ADVICE[id]),
  );
}

function section(title: string, rows: Child[], about = ""): Child {
  const heading = element("h2", {}, title, about && element("span", "muted", about));
  return rows.length > 0 && element("section", "card", heading, ...rows);
}

export class QualityView implements View {
  readonly element = element("div", { class: "view page", id: "quality", tabindex: 0 });
  private readonly quality = new Memo<Quality>();

  constructor(private readonly app: App) {}

  focus(): void {
    this.element.focus();
  }

  update(): void {
    const { properties } = this.app.profile.facts;
    const whole = this.app.amount(this.app.analysis.whole().weight);
    const notes = properties.filter(({ kind }) => kind === "note");
    fill(
      this.element,
      this.stacks(),
      section(
        "Modules without names or lines",
        this.modules(),
        `shares of the selection's ${whole} that have a frame in each`,
      ),
      section(
        "Notes",
        notes.map(({ key, value }) => pair(key, value)),
      ),
      section("Recording", this.recording()),
    );
  }

  private stacks(): Child {
    const { profile, analysis, state } = this.app;
    const { samples: chosen } = analysis.selection();
    const { samples, walked, ends, guessed, lost, throttledNs } = this.quality.get([chosen], () =>
      measureQuality(profile, chosen, lossesIn(profile, state.range)),
    );
    const arrived = countArrived(profile, analysis.events(), state.range);
    const throttled = `The kernel held sampling back for ${format.duration(throttledNs)}`;
    const rows = [
      figureRow("complete", ends[END.complete], walked),
      figureRow("truncated", ends[END.truncated], walked),
      figureRow("broken", ends[END.broken], walked),
      figureRow("guessed", guessed, walked),
      ends[END.unknown] > 0 && figureRow("unknown", ends[END.unknown], walked),
      ends[END.kernelOnly] > 0 &&
        figureRow("kernel_only", ends[END.kernelOnly], samples, "all selected samples"),
      figureRow("lost", lost, arrived + lost, "all that were taken"),
      throttledNs > 0 && pair("Throttled", `${throttled}. Record at a lower rate with -F.`),
    ];
    return section(
      "Stacks",
      rows,
      `shares of the ${format.plural(walked, "selected sample")} of user code`,
    );
  }

  private modules(): Child[] {
    const { profile, analysis } = this.app;
    const { modules } = profile.facts;
    const { tree } = analysis.weighed();
    const { functionModule } = profile.columns;
    const costs = analysis.totalsBy(modules.length, (node) => functionModule[tree.fn[node]]);
    const wanting = costs.ranked().filter((id) => modules[id].lacksNames || modules[id].problem);
    if (!wanting.length) return [element("p", "muted", "None.")];
    const rest = wanting.length - MOST_MODULES;
    const rows = wanting.slice(0, MOST_MODULES).map((id) => {
      const { name, path } = modules[id];
      return element(
        "div",
        { class: "finding module", "data-module": name },
        element("strong", { title: path }, name),
        element("span", "figure", this.app.share(costs.weight[id])),
        meter(costs.weight[id], analysis.whole().weight),
        element("span", "figure muted", format.number(costs.count[id])),
        element("p", {}, problemOf(modules[id]) || NO_NAMES),
      );
    });
    return [...rows, rest > 0 && element("p", "muted", `And ${format.number(rest)} more.`)];
  }

  private recording(): Child[] {
    const { properties, startMs, durationNs } = this.app.profile.facts;
    const start = new Date(startMs).toISOString().replace(/T(.{8}).*/, " $1 UTC");
    const known = properties.filter(({ kind }) => kind !== "note");
    return [
      ...(startMs ? [pair("start", start)] : []),
      ...(durationNs ? [pair("duration", format.duration(durationNs))] : []),
      ...known.map(({ key, value }) => pair(key.replaceAll("_", " "), value)),
    ];
  }
}
