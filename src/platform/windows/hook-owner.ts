import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { entriesOf, makePrivateFolder, statOf } from "../files";
import { parseRecord } from "../json";
import { lineageOf } from "../processes";
import { canSignal } from "../processes/probe";
import type { StateFolder } from "../state-folder";

const SHELL = /^("[^"]*[\\/]|\S*[\\/])?(cmd|powershell|pwsh|bash|sh)(\.exe)?"?( |$)/i;
/** Where PowerShell is always too slow, a session is delayed only this often. */
const MAX_FAILURES = 3;
const FORGOTTEN_AFTER_MS = 86_400_000;

/**
 * The pid of the agent that ran this hook. Windows has no `exec`, so the hook's parent is a shell, which is gone before
 * the hub could ask about it. Asking takes PowerShell most of a second, so the answer is kept for the session.
 */
export async function hookOwner(
  state: StateFolder,
  { agent, payload }: { agent: string; payload: string },
  withinMs: number,
): Promise<number | undefined> {
  const { session_id: session, hook_event_name: event } = parseRecord(payload) ?? {};
  if (typeof session !== "string" || !/^[\w-]+$/.test(agent + session)) return undefined;
  const folder = state.file("hook-owners");
  const path = join(folder, `${agent}.${session}`);
  // A session that starts may have been resumed by another process.
  const known = event === "SessionStart" ? 0 : noteIn(path);
  if (canSignal(known)) return known;
  if (known <= -MAX_FAILURES) return undefined;

  const lineage = await Promise.race([lineageOf(process.ppid).catch(() => []), delay(withinMs, [])]);
  const owner = lineage.find(({ command }) => !SHELL.test(command))?.pid;
  makePrivateFolder(folder);
  forgetEnded(folder);
  writeFileSync(path, String(owner ?? Math.min(known, 0) - 1));
  return owner;
}

/** The owner's pid, or the number of failures to find it, negated. */
function noteIn(path: string): number {
  return (statOf(path) && Number(readFileSync(path, "utf8"))) || 0;
}

function forgetEnded(folder: string): void {
  for (const path of entriesOf(folder).map(({ name }) => join(folder, name))) {
    const isOld = Date.now() - (statOf(path)?.mtimeMs ?? 0) > FORGOTTEN_AFTER_MS;
    if (isOld && !canSignal(noteIn(path))) rmSync(path, { force: true });
  }
}
