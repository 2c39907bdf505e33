/** The top of the page: the title, the choice of event, and the search. */
import type { App, Part } from "../app";
import { button, dispatchKey, element, fill } from "../ui/dom";
import * as format from "../ui/format";
import { changeText } from "../ui/verdicts";

interface EventChoice {
  label: string;
  events: number[];
}

/** Each event alone, and before them those of each unit together. */
function eventChoices({ profile }: App): EventChoice[] {
  const { events } = profile.facts;
  const ids = [...events.keys()].filter((id) => !events[id].context);
  const units = [...new Set(ids.map((id) => events[id].unit))];
  const groups = [
    ids.filter((id) => events[id].shown),
    ...units.map((unit) => ids.filter((id) => events[id].unit === unit)),
    ...ids.map((id) => [id]),
  ];
  return [...new Map(groups.map((group) => [group.join(), group])).values()].map((group) => ({
    label: group.map((id) => events[id].name).join(" + "),
    events: group,
  }));
}

export class Header implements Part {
  readonly element: HTMLElement;
  readonly search = element("input", {
    type: "search",
    placeholder: "Search functions",
    "aria-label": "Search",
    title: "Text, or a /regular expression/",
    spellcheck: false,
  });
  private readonly matched = element("output", { id: "matched" });
  private readonly totals = element("span", { id: "totals", class: "muted" });
  private readonly chooser = element("select", { "aria-label": "Event" });

  constructor(
    private readonly app: App,
    actions: { help(): void; leaveSearch(): void },
  ) {
    const { title } = app.profile.facts;
    const choices = app.isDiff ? [] : eventChoices(app);
    const stones = element("span", "logo", element("i"), element("i"), element("i"));
    const icon = (name: string, label: string): Record<string, string> => ({
      class: `icon ${name}`,
      title: label,
      "aria-label": label,
    });
    this.element = element(
      "header",
      {},
      element("div", "title", stones, element("h1", { title }, title), this.totals),
      choices.length > 1 && this.chooser,
      element("div", "search", this.search, this.matched),
      button(icon("theme", "Switch theme"), () => this.switchTheme()),
      button(icon("help", "Keys"), () => actions.help(), "?"),
    );
    this.listenToChooser(choices);
    this.listenToSearch(() => actions.leaveSearch());
  }

  update(): void {
    const { app } = this;
    const { analysis, state } = app;
    if (this.search.value !== state.search) this.search.value = state.search;
    this.chooser.value = analysis.events().join();
    this.totals.textContent = this.describeWhole();
    this.totals.dataset.value = `${analysis.whole().weight}`;

    const matches = analysis.matches();
    const cost = matches && analysis.matched(matches);
    this.matched.dataset.value = `${cost?.weight ?? ""}`;
    fill(this.matched, cost && (cost.size ? `${app.share(cost.weight)} matched` : "No match"));
  }

  switchTheme(): void {
    const theme = this.app.theme === "dark" ? "light" : "dark";
    const isUsual = this.app.prefersDark.matches === (theme === "dark");
    this.app.store.amend({ theme: isUsual ? null : theme });
  }

  private describeWhole(): string {
    const { app } = this;
    const whole = app.analysis.whole();
    const amount = app.amount(whole.weight);
    if (app.isDiff) return `${app.amount(whole.oldWeight)} → ${amount} (${changeText(app, whole)})`;
    const samples = format.plural(whole.count, "sample");
    const names = app.analysis.events().map((id) => app.profile.facts.events[id].name);
    const cost = `${amount} ${names.join(" + ")}`;
    return cost === samples ? samples : `${samples} · ${cost}`;
  }

  private listenToChooser(choices: EventChoice[]): void {
    const { chooser } = this;
    fill(
      chooser,
      ...choices.map((one) => element("option", { value: one.events.join() }, one.label)),
    );
    chooser.addEventListener("change", () => {
      const events = chooser.selectedIndex ? choices[chooser.selectedIndex].events : [];
      this.app.store.go({ events });
    });
  }

  private listenToSearch(leave: () => void): void {
    const { search, app } = this;
    search.addEventListener("input", () => app.store.amend({ search: search.value }));
    search.addEventListener("keydown", (event) =>
      dispatchKey(event, {
        Enter: leave,
        Escape: () => {
          app.store.amend({ search: "" });
          leave();
        },
      }),
    );
  }
}
