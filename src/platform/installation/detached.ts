import { execFile, spawn } from "node:child_process";
import { closeSync, existsSync, openSync, writeSync } from "node:fs";
import { devNull } from "node:os";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { promisify } from "node:util";
import { backgroundEnvironment, ownEnvironment } from "../environment";
import { HandbellError, hasCode, messageOf } from "../errors";
import { fileLog, type Log } from "../log";
import { StateFolder } from "../state-folder";
import { plainCauseOf } from "../typed-files";
import { explainNoExecutable, IS_NEW_ENOUGH, usableExecutables } from "./executable";
import { explainDamage, HOW_TO_REPAIR } from "./integrity";
import { currentRuntime, type Runtime } from "./runtime";

const STDERR = 2;
const FAILURE_MARK = "Handbell could not start: ";
const READY_MARK = "Handbell is listening.";
/** Left to itself, V8 lets the heap grow to four times what is in use while a large history passes through. */
export const HUB_HEAP_FLAGS = ["--heap-growing-percent=20", "--max-semi-space-size=4"];

/**
 * Starts the hub or a keeper so that it outlives its starter, and resolves once it is listening or has ended,
 * which it tells by closing its stderr.
 */
export async function startDetached(
  state: StateFolder,
  program: "handbell-hub.js" | "handbell-keeper.js",
  stdin = "",
): Promise<void> {
  const runtime = currentRuntime(state);
  const damage = runtime
    ? explainDamage(runtime.folder)
    : `Handbell's files are missing from ${state.file("runtime")}.`;
  if (!runtime || damage) throw new HandbellError("failed", `${damage} ${HOW_TO_REPAIR}`);
  const executable = await executableFor(runtime);
  const flags = program === "handbell-hub.js" ? HUB_HEAP_FLAGS : [];
  const child = spawn(executable, [...flags, "--no-warnings", join(runtime.folder, program)], {
    cwd: state.path,
    env: { ...backgroundEnvironment(state.path), NODE_COMPILE_CACHE: join(runtime.folder, "compiled") },
    detached: true,
    windowsHide: true,
    stdio: ["pipe", "ignore", "pipe"],
  });
  child.unref();
  child.stdin.on("error", () => {}).end(stdin);
  const failedToSpawn = new Promise<never>((_, reject) => child.on("error", reject));
  const complaints = await Promise.race([untilReady(child.stderr), failedToSpawn]);
  // Electron has remarks of its own there, which are no failure.
  const failure = complaints.indexOf(FAILURE_MARK);
  if (failure !== -1) throw new HandbellError("failed", complaints.slice(failure).trim());
}

/** As the launchers choose. */
async function executableFor({ executable, spareExecutables }: Runtime): Promise<string> {
  const known = existsSync(executable) ? executable : usableExecutables(spareExecutables)[0];
  if (known) return known;
  await promisify(execFile)("node", ["-e", IS_NEW_ENOUGH], { windowsHide: true }).catch(() => {
    throw new HandbellError("failed", explainNoExecutable(executable));
  });
  return "node";
}

async function untilReady(stderr: Readable): Promise<string> {
  let heard = "";
  for await (const chunk of stderr.setEncoding("utf8")) {
    heard += chunk;
    if (heard.includes(READY_MARK)) break;
  }
  return heard;
}

/** The other half of `startDetached`: the entry point of the program that it starts. */
export function runDetached(logName: string, start: (state: StateFolder, log: Log) => Promise<void>): void {
  const state = StateFolder.of(ownEnvironment());
  const log = fileLog(state.file(logName));
  // One request gone wrong must not take every session's view, or an agent, down with it.
  process.on("uncaughtException", (error) => log("Unexpected error", error));
  start(state, log).then(
    () => {
      // On Windows, Node only pretends to close it.
      if (process.platform === "win32") return void process.stderr.on("error", () => {}).write(READY_MARK);
      closeSync(STDERR);
      // Takes the number again, so that nothing written to stderr lands in a file opened later.
      openSync(devNull, "w");
    },
    (error) => {
      log("Could not start", error);
      const cause = hasCode(error, "ENOSPC", "EROFS", "EDQUOT")
        ? `it cannot write in ${state.path}: ${plainCauseOf(error)}.`
        : messageOf(error);
      writeSync(STDERR, `${FAILURE_MARK}${cause}\n`);
      process.exit(1);
    },
  );
}
