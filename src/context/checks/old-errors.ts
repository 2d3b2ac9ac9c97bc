import { notAmong } from "../../protocol/turns/check";
import { remember } from "../recent";
import { type ErrorLine, errorsIn, namesAnyOf } from "./check-output";

const MAX_REMEMBERED_CHECKS = 200;
const MAX_RUNS_OF_A_CHECK = 20;
const LEFT_OUT = "[Errors that are not from your turn are left out.]";

interface Run {
  /** Empty if it passed. */
  output: string;
  cwd: string;
  /** If it looked at these files only. */
  onlyOf?: string[];
}

/** What a turn is not to blame for. */
export interface Excuses {
  /** Errors that a check had before this time are not the agent's. */
  turnStartedAt?: number;
  /** The files that others have changed during the turn, and it has not. */
  changedByOthers?: string[];
}

/** The errors that each check has had, so that no agent is sent after another's. */
export class OldErrors {
  private readonly known = new Map<string, { at: number; errors: string[] }[]>();

  /** Remembers a run, and gives what of its output is the turn's doing. Nothing if none of it is. */
  newsIn(key: string, { output, cwd, onlyOf }: Run, { turnStartedAt = 0, changedByOthers = [] }: Excuses) {
    const runs = this.known.get(key) ?? [];
    const errors = errorsIn(output);
    const isOutdated = namesAnyOf(onlyOf ?? [], cwd);
    const elsewhere = onlyOf ? (runs.at(-1)?.errors ?? []).filter((gist) => !isOutdated(gist)) : [];
    const gists = errors.map(({ gist }) => gist);
    const now = { at: Date.now(), errors: [...gists, ...notAmong(elsewhere, gists, String)] };
    remember(this.known, key, [...runs, now].slice(-MAX_RUNS_OF_A_CHECK), MAX_REMEMBERED_CHECKS);

    const earlier = runs.findLast(({ at }) => at < turnStartedAt)?.errors ?? [];
    const arisen = notAmong(errors, earlier, ({ gist }) => gist);
    const isOthers = namesAnyOf(changedByOthers, cwd);
    const own = new Set<ErrorLine>(arisen.filter(({ gist }) => !isOthers(gist)));
    if (own.size === errors.length) return output;
    // Beside errors in others' files, a line that names no file only says that the command failed.
    if (own.size === 0 || (own.size < arisen.length && !own.values().some(({ namesFile }) => namesFile)))
      return undefined;
    const headings = new Set(own.values().map(({ gist }) => gist.split(" ", 1)[0]));
    const excused = new Set(errors.flatMap((error) => (own.has(error) || headings.has(error.gist) ? [] : error.index)));
    return [...output.split("\n").filter((_, index) => !excused.has(index)), LEFT_OUT].join("\n");
  }
}
