import { existsSync } from "node:fs";
import { join } from "node:path";
import { runProbe } from "../probes";
import type { IntegrationSite } from "../site";

const TIMEOUT_MS = 20_000;
const REMEMBERED_MS = 60_000;
const PLACES = [
  "/etc/claude-code",
  "/Library/Application Support/ClaudeCode",
  "/Library/Managed Preferences",
  // Windows keeps them in its registry, and WSL may inherit those.
  "/mnt/c/Windows",
];

const recentAnswers = new Map<string, { at: number; answer: Promise<boolean> }>();

/** Whether an administrator's `disableSideloadFlags` rejects `--plugin-dir`. Only Claude knows which of its sources wins, so it is asked. */
export async function forbidsPluginFlag({ program, home, env }: IntegrationSite, plugin: string): Promise<boolean> {
  if (!program || !mayBeManaged(home)) return false;
  const key = `${program.path}\0${home}`;
  const recent = recentAnswers.get(key);
  if (recent && Date.now() - recent.at < REMEMBERED_MS) return recent.answer;
  const answer = runProbe(program, ["--plugin-dir", plugin, "plugin", "list"], { env, timeoutMs: TIMEOUT_MS }).then(
    () => false,
    ({ stderr }) => String(stderr).includes("disableSideloadFlags"),
  );
  recentAnswers.set(key, { at: Date.now(), answer });
  return answer;
}

/** Whether something that outranks a run's own settings may turn its hooks off. */
export function maySkipHooks({ home, env }: IntegrationSite): boolean {
  return mayBeManaged(home) || Boolean(env.CLAUDE_CODE_SIMPLE || env.CLAUDE_CODE_SAFE_MODE);
}

function mayBeManaged(home: string): boolean {
  return process.platform === "win32" || [...PLACES, join(home, "remote-settings.json")].some(existsSync);
}
