/** Starts a browser that is on the PATH, with its own use of the network turned off. */
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { _bidiFirefox, type Browser, chromium } from "playwright-core";

function findProgram(name: string): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const path = folders.map((folder) => join(folder, name)).find(existsSync);
  if (!path) throw new Error(`${name} is not on the PATH`);
  return path;
}

export function launchChromium(): Promise<Browser> {
  const args = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ];
  return chromium.launch({ executablePath: findProgram("chromium"), args });
}

/** Playwright's `firefox` needs a patched build. The distribution's speaks WebDriver BiDi. */
export function launchFirefox(): Promise<Browser> {
  return _bidiFirefox.launch({
    executablePath: findProgram("firefox-esr"),
    env: { ...process.env, MOZ_DISABLE_NONLOCAL_CONNECTIONS: "1" },
    firefoxUserPrefs: {
      "network.dns.disabled": true,
      // The rest only save time.
      "browser.sessionstore.interval": 3_600_000,
      "dom.ipc.processPrelaunch.enabled": false,
      "places.history.enabled": false,
      "ui.prefersReducedMotion": 1,
    },
  });
}
