import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { relative, sep } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { setAwakeTimeout, within } from "../../platform/awake-time";
import { type Environment, LAUNCH_VARIABLE, withoutVariables } from "../../platform/environment";
import { isFolder } from "../../platform/files";
import { processes } from "../../platform/processes";
import { endTree } from "../../platform/processes/tree";
import { duration, withoutControls } from "../../platform/text";
import { plainCauseOf } from "../../platform/typed-files";
import { CMD } from "../../platform/windows/programs";
import { type CheckResult, FILES_PLACEHOLDER } from "../../protocol/turns/check";
import { namesAnyOf } from "./check-output";

const KEPT_CHARACTERS_AT_EACH_END = 50_000;
const LAST_OUTPUT_MS = 1000;
/** By which shells say that a program is missing, or may not be run. */
const NOT_STARTED = process.platform === "win32" ? [9009] : [126, 127];
/** Runs `$0`, and ends all that it started once the hub's end of the pipe closes, even if the hub is killed. */
const GUARD = '{ read -r _ <&3; kill -KILL 0; } >/dev/null 2>&1 & exec /bin/sh -ec "$0" sh "$@" 3<&- 2>&1';

interface Command {
  run: string;
  cwd: string;
  /** Absolute paths. */
  files: string[];
  env: Environment;
  seconds: number;
  /** Is given the last line of each piece that it prints. */
  onLine?(line: string): void;
}

type Outcome = Pick<CheckResult, "outcome" | "output">;

/** Resolves once no process of it is left. Never rejects. */
export async function runCheckCommand(
  { run, cwd, files, env, seconds, onLine }: Command,
  cancelled: AbortSignal,
): Promise<Outcome> {
  if (!isFolder(cwd)) return { outcome: "could not start", output: `Its folder ${cwd} does not exist.` };
  const launchId = `check-${randomBytes(6).toString("hex")}`;
  // No name can then pass for a flag.
  const names = run.match(FILES_PLACEHOLDER)
    ? files.map((path) => (path === cwd ? "." : `.${sep}${relative(cwd, path)}`))
    : [];
  const variables = { ...withoutVariables(env, /^ELECTRON_/), PWD: cwd, NO_COLOR: "1", [LAUNCH_VARIABLE]: launchId };
  const output = new KeptEnds();
  try {
    const child = start(run, names, cwd, variables);
    for (const stream of [child.stdout, child.stderr])
      stream?.setEncoding("utf8").on("data", (text: string) => {
        output.add(text);
        const last =
          onLine &&
          stripVTControlCharacters(text.slice(-1000))
            .trim()
            .split(/[\r\n]/)
            .at(-1);
        if (last) onLine?.(last);
      });
    const closed = new Promise((resolve) => child.on("close", resolve));
    const ending = Promise.withResolvers<number | string | { cut: Outcome["outcome"]; why: string }>();
    child.on("error", ending.reject).on("exit", (code, signal) => ending.resolve(code ?? String(signal)));
    const cancel = () => ending.resolve({ cut: "not checked", why: "It was interrupted." });
    cancelled.addEventListener("abort", cancel);
    if (cancelled.aborted) cancel();
    const why = `It was ended at its time limit of ${duration(seconds * 1000)}.`;
    const stopTiming = setAwakeTimeout(() => ending.resolve({ cut: "failed", why }), seconds * 1000);
    const end = await ending.promise.finally(stopTiming);
    cancelled.removeEventListener("abort", cancel);
    const root = typeof end === "object" ? await processes.find(child.pid ?? 0) : undefined;
    child.stdio[3]?.destroy();
    await endTree({ root, launchId, abruptly: true });
    await within(LAST_OUTPUT_MS, closed);

    const text = withoutControls(stripVTControlCharacters(output.text)).trim();
    if (typeof end === "object") return { outcome: end.cut, output: `${text}\n${end.why}`.trim() };
    if (end === 0) return { outcome: "passed", output: text };
    // A script that the turn has broken or deleted is the agent's to mend.
    const isMissing = NOT_STARTED.includes(Number(end)) && !namesAnyOf(files, cwd)(text);
    const outcome = isMissing ? "could not start" : "failed";
    return {
      outcome,
      output: text || `It printed nothing, and ended with ${typeof end === "number" ? `exit code ${end}` : end}.`,
    };
  } catch (error) {
    return { outcome: "could not start", output: `It could not be started: ${plainCauseOf(error)}.` };
  }
}

function start(run: string, names: string[], cwd: string, env: Environment) {
  if (process.platform !== "win32") {
    const args = ["-c", GUARD, run.replace(FILES_PLACEHOLDER, () => '"$@"'), ...names];
    return spawn("/bin/sh", args, { cwd, env, detached: true, stdio: ["ignore", "pipe", "pipe", "pipe"] });
  }
  // The shell expands a variable once, and no name can hold a quotation mark.
  const line = run.replace(FILES_PLACEHOLDER, "%HANDBELL_FILES%").replace(/\s*\n\s*/g, " && ");
  const options = {
    cwd,
    env: { ...env, HANDBELL_FILES: names.map((name) => `"${name}"`).join(" ") },
    windowsHide: true,
  };
  return spawn(CMD, ["/d", "/v:off", "/s", "/c", `"${line}"`], {
    ...options,
    windowsVerbatimArguments: true,
    stdio: ["ignore", "pipe", "pipe"],
  });
}

/** The start and the end of a text of any length. */
class KeptEnds {
  private head = "";
  private tail = "";
  private isCut = false;

  add(text: string): void {
    const room = KEPT_CHARACTERS_AT_EACH_END - this.head.length;
    this.head += text.slice(0, room);
    this.tail += text.slice(room);
    if (this.tail.length <= 2 * KEPT_CHARACTERS_AT_EACH_END) return;
    this.tail = this.tail.slice(-KEPT_CHARACTERS_AT_EACH_END);
    this.isCut = true;
  }

  get text(): string {
    return [this.head, this.tail].join(this.isCut ? "\n[The middle is left out.]\n" : "").toWellFormed();
  }
}
