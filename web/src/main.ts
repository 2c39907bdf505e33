/** The viewer's entry. */
import { App } from "./app";
import { loadProfile } from "./data/load";
import { Page } from "./shell/page";
import { fill, notice } from "./ui/dom";

async function start(): Promise<void> {
  const profile = await loadProfile();
  document.title = `${profile.facts.title} · Cairn`;
  new Page(new App(profile));
}

start().catch((error: unknown) => {
  const cause = error instanceof Error ? error.message : String(error);
  const cure = "Write it again with cairn view, or try a newer browser.";
  fill(document.body, notice("This page cannot be shown", `The cause: ${cause}`, cure));
});
