import { dirname, join } from "node:path";
import type { Environment } from "../platform/environment";
import { foldersUpFrom, peekJson, realPath, statOf } from "../platform/files";
import { fieldsOf, stringOf } from "../platform/json";
import { compareVersions } from "../platform/versions";
import { runProbe } from "./probes";
import type { Program } from "./site";

const TIMEOUT_MS = 20_000;
/** Briefly, since a version manager's shim stays the same file when the program behind it is updated. */
const REMEMBERED_MS = 10_000;

/** A copy that hangs would otherwise delay every launch. */
const FAILURE_REMEMBERED_MS = 10 * 60_000;

const recentAnswers = new Map<string, Promise<string | undefined>>();

/** From its npm package where it has one, since some agents take seconds to say. Nothing if it will not tell. Rejects if it does not run. */
export async function versionOf(program: Program, npmPackage: string, env: Environment): Promise<string | undefined> {
  const path = realPath(program.leadingArguments[0] ?? program.executable);
  for (const folder of foldersUpFrom(dirname(path))) {
    const { name, version } = fieldsOf(peekJson(join(folder, "package.json")));
    if (name === npmPackage) return stringOf(version);
  }
  // A version manager's shims are links to one file, which acts by the name that it is called by.
  const key = `${program.path}\0${path}\0${statOf(path)?.mtimeMs}`;
  if (!recentAnswers.has(key)) {
    const answer = askForVersion(program, env);
    const forgetAfter = (milliseconds: number) => () =>
      setTimeout(() => recentAnswers.delete(key), milliseconds).unref();
    recentAnswers.set(key, answer);
    answer.then(forgetAfter(REMEMBERED_MS), forgetAfter(FAILURE_REMEMBERED_MS));
  }
  return recentAnswers.get(key);
}

/** Rejects if the program does not run. */
export async function askForVersion(program: Program, env: Environment): Promise<string | undefined> {
  const printed = await runProbe(program, ["--version"], { env, timeoutMs: TIMEOUT_MS });
  // A wrapper may print lines of its own.
  const versions = printed.split("\n").map((line) => /\d+\.\d+\.\d+([\w.+-]*\w)?/.exec(line)?.[0]);
  return versions.findLast(Boolean);
}

/** A program that does not tell its version is taken to be current. */
export function isAtLeast({ version }: Pick<Program, "version">, wanted: string): boolean {
  return version === undefined || compareVersions(version, wanted) >= 0;
}
