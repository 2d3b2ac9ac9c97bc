import { existsSync } from "node:fs";
import { join } from "node:path";
import type { IntegrationSite } from "../site";
import { askForSetup } from "./app-server";

/**
 * When Codex first runs a plugin's hooks it notes a hash of all the plugin's files, and stops the hooks once that differs.
 * This is the hash with which to trust the files that Handbell has just changed; nothing if Codex has no such notes or cannot say.
 */
export async function contentHashOf(site: IntegrationSite, source: string): Promise<string | undefined> {
  if (!site.program || !existsSync(join(site.home, ".hook-trust"))) return undefined;
  const setup = await askForSetup({ ...site, program: site.program }, { cwd: site.home }).catch(() => undefined);
  // The hash of the hook's definition comes first.
  return setup?.hashes.find(([key]) => key.startsWith(`${source}:`))?.[1].split("/")[1];
}
