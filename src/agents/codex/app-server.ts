import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { stripVTControlCharacters } from "node:util";
import { awakeTimeoutSignal } from "../../platform/awake-time";
import { HandbellError } from "../../platform/errors";
import { type Fields, fieldsOf, listOf, parseRecord, stringOf } from "../../platform/json";
import { oneLine } from "../../platform/text";
import { NoAnswerInTime, noteProbe } from "../probes";
import type { LaunchSite } from "../site";

const TIMEOUT_MS = 30_000;

/** What Codex makes of all its layers of settings in one folder. */
export interface Setup {
  settings: Fields;
  /** The keys of the hooks that will run. */
  hooks: string[];
  /** Of every hook, trusted or not. */
  hashes: [key: string, hash: string][];
  /** The model that it uses unless told otherwise, if asked for. */
  model?: string;
}

/** Asks a server that is started for this alone. It opens no session, and calls no model. */
export async function askForSetup(
  { program, env }: LaunchSite,
  { cwd, args = [], wantsModel = false }: { cwd: string; args?: string[]; wantsModel?: boolean },
): Promise<Setup> {
  const options = { cwd, env, signal: awakeTimeoutSignal(TIMEOUT_MS), windowsHide: true };
  const server = spawn(program.executable, [...program.leadingArguments, "app-server", ...args], options);
  noteProbe(server);
  // A server that cannot start shows as one that gives no answer.
  for (const source of [server, server.stdin]) source.on("error", () => {});
  const stderr = text(server.stderr).catch(() => "");
  const lines = createInterface({ input: server.stdout })[Symbol.asyncIterator]();

  const ask = async (method: string, params: object): Promise<Fields> => {
    server.stdin.write(`${JSON.stringify({ id: method, method, params })}\n`);
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      const message = parseRecord(line.value);
      if (message?.id !== method) continue;
      if (message.error) throw noAnswer(String(fieldsOf(message.error).message));
      return fieldsOf(message.result);
    }
    if (options.signal.aborted) throw new NoAnswerInTime("Codex, asked for its settings,", TIMEOUT_MS);
    throw noAnswer(stripVTControlCharacters(await stderr).slice(-400));
  };

  try {
    await ask("initialize", { clientInfo: { name: "handbell", version: "1" } });
    const settings = fieldsOf((await ask("config/read", { cwd })).config);
    const listed = listOf(listOf((await ask("hooks/list", { cwds: [cwd] })).data)[0]?.hooks);
    const hashes = listed.map(({ key, currentHash }): [string, string] => [String(key), String(currentHash)]);
    const hooks = listed
      .filter(({ enabled, trustStatus }) => enabled && trustStatus === "trusted")
      .map(({ key }) => String(key));
    const models = wantsModel && !settings.model ? listOf((await ask("model/list", {})).data) : [];
    const model = stringOf(settings.model ?? models.find(({ isDefault }) => isDefault)?.model);
    return { settings, hooks, hashes, model };
  } finally {
    server.stdin.end();
  }
}

function noAnswer(words: string): HandbellError {
  return new HandbellError("failed", `Codex could not tell its settings: ${oneLine(words, 400) || "no answer"}`);
}
