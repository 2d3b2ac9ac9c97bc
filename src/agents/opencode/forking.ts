import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, open, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { awakeTimeoutSignal } from "../../platform/awake-time";
import { HandbellError } from "../../platform/errors";
import { makePrivateFolder, realPath } from "../../platform/files";
import { fieldsOf, listOf, parseRecord } from "../../platform/json";
import { oneLine } from "../../platform/text";
import { noteProbe } from "../probes";
import type { LaunchSite } from "../site";
import { transcripts } from "./database/transcripts";
import { OFFLINE } from "./plugin-packages";

const TIMEOUT_MS = 120_000;

export async function beganElsewhere(transcript: string, cwd: string): Promise<boolean> {
  const began = (await transcripts.read(transcript)).summary?.cwd;
  return began !== undefined && realPath(began) !== realPath(cwd);
}

/** Gives the id of a copy that works in this folder. OpenCode's own fork stays in the original's, so it exports and imports one. */
export async function forkInto(cwd: string, sessionId: string, usual: LaunchSite): Promise<string> {
  makePrivateFolder(usual.state.file("exports"));
  const folder = await mkdtemp(usual.state.file("exports", "opencode-"));
  const path = join(folder, "session.json");
  // Each command begins to install the package for plugins, and exits with a lock that the next start would wait for.
  const site = { ...usual, env: { ...usual.env, XDG_STATE_HOME: folder, OPENCODE_PURE: "true", [OFFLINE]: "true" } };
  try {
    // To a pipe, it may exit before all is written.
    const file = await open(path, "w");
    await run(site, cwd, ["export", sessionId], file.fd).finally(() => file.close());
    const { info, messages } = parseRecord(await readFile(path)) ?? {};
    const rows = listOf(messages).flatMap((message) => [fieldsOf(message.info), ...listOf(message.parts)]);
    const ids = new Set<unknown>([sessionId, ...rows.map(({ id }) => id)]);
    // The start of an id gives its row's order.
    const suffix = randomBytes(4).toString("hex");
    const renamed = (id: string) => id.slice(0, -suffix.length) + suffix;
    const time = { created: Date.now(), updated: Date.now() };
    const copy = { info: { ...fieldsOf(info), time, share: undefined }, messages };
    await writeFile(
      path,
      JSON.stringify(copy, (_, value) => (ids.has(value) ? renamed(value) : value)),
    );
    await run(site, cwd, ["import", path], "ignore");
    return renamed(sessionId);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function run(
  { program, env }: LaunchSite,
  cwd: string,
  args: string[],
  stdout: number | "ignore",
): Promise<void> {
  const child = spawn(program.executable, [...program.leadingArguments, ...args], {
    cwd,
    env: { ...env, PWD: cwd },
    stdio: ["ignore", stdout, "pipe"],
    signal: awakeTimeoutSignal(TIMEOUT_MS),
    windowsHide: true,
  });
  noteProbe(child);
  const [[code], complaint] = await Promise.all([once(child, "close"), child.stderr ? text(child.stderr) : ""]);
  if (code !== 0)
    throw new HandbellError(
      "failed",
      `OpenCode could not ${args[0]} the session: ${oneLine(complaint.slice(-400), 400)}`,
    );
}
