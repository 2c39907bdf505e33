/** The top of the page: the title, the choice of event, and the search. */
import type { App, Part } from "../app";
import { button, element, fill } from "../ui/dom";
import * as format from "../ui/format";
import { changeText } from "../ui/verdicts";
import type { SearchBox } from "./search_box";

interface EventChoice {
  label: string;
  events: number[];
}

/** Those that the profile shows together, and then each alone. No other sum has a meaning. */
function eventChoices({ profile }: App): EventChoice[] {
  const { events } = profile.facts;
  const ids = [...events.keys()].filter((id) => !events[id].context);
  const groups = [ids.filter((id) => events[id].shown), ...ids.map((id) => [id])];
  return [...new Map(groups.map((group) => [group.join(), group])).values()].map((group) => ({
    label: group.map((id) => events[id].name).join(" + "),
    events: group,
  }));
}

export class Header implements Part {
  readonly element: HTMLElement;
  private readonly totals = element("span", { id: "totals", class: "muted" });
  private readonly chooser = element("select", { "aria-label": "Event" });

  constructor(
    private readonly app: App,
    search: SearchBox,
    showHelp: () => void,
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
      search.element,
      button(icon("theme", "Switch theme"), () => this.switchTheme()),
      button(icon("help", "Keys"), showHelp, "?"),
    );
    this.listenToChooser(choices);
  }

  update(): void {
    const { analysis } = this.app;
    this.chooser.value = analysis.events().join();
    this.totals.textContent = this.describeWhole();
    this.totals.dataset.value = `${analysis.whole().weight}`;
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
      const event = chooser.selectedIndex ? choices[chooser.selectedIndex].events[0] : null;
      this.app.store.go({ event });
    });
  }
}
