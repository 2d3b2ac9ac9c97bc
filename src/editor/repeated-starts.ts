import { fieldsOf } from "../platform/json";

/** The longest that the two clicks of a double click lie apart. */
const DOUBLE_CLICK_MS = 500;

/** The commands that start something, or that lead to it through a dialog. A spawn first asks for its prompt. */
const STARTING_COMMANDS = new Set([
  "adopt",
  "adoptInFolder",
  "adoptTask",
  "adoptWhenClosed",
  "adoptWithPrompt",
  "allowAndResume",
  "applyWorktree",
  "attach",
  "connect",
  "discardWorktree",
  "fork",
  "handOff",
  "newSession",
  "restoreWorktree",
  "resumeTask",
  "retryTask",
  "startHandOff",
  "stop",
]);

/** Makes a double click, or an impatient second one, share the outcome of the first. */
export class RepeatedStarts {
  private readonly starts = new Map<string, { outcome: Promise<unknown>; until: number }>();
  private rowStartedAt = Number.NEGATIVE_INFINITY;

  constructor(private readonly now = () => performance.now()) {}

  /** `command` gives nothing if it started nothing, and may then be tried again at once. */
  async run(name: string, args: unknown[], isFromRow: boolean, command: () => Promise<unknown>): Promise<unknown> {
    for (const [key, { until }] of this.starts) if (until <= this.now()) this.starts.delete(key);
    const key = keyOf(name, args);
    const earlier = key && this.starts.get(key);
    if (earlier) return earlier.outcome;
    // The first click moves the rows, so the second may land on another row's button.
    if (isFromRow && this.now() - this.rowStartedAt < DOUBLE_CLICK_MS) return undefined;
    if (!key) return command();

    if (isFromRow) this.rowStartedAt = this.now();
    const start = { outcome: command(), until: Number.POSITIVE_INFINITY };
    this.starts.set(key, start);
    const result = await start.outcome.catch(() => undefined);
    // A script that names an id and awaits the command means its next call too.
    start.until = this.now() + (result === undefined || typeof args[0] === "string" ? 0 : DOUBLE_CLICK_MS);
    return start.outcome;
  }
}

function keyOf(name: string, [target, options]: unknown[]): string | undefined {
  if (!STARTING_COMMANDS.has(name)) return undefined;
  const { id, agent, prompt, fsPath } = fieldsOf(target);
  // Only a script says what to start, and it may want several alike.
  if (name === "newSession" && !id && (agent || prompt)) return undefined;
  // It lasts for as long as it waits, and the next may be for another session.
  if (name === "adoptWhenClosed" && !target) return undefined;
  return JSON.stringify([name, id ?? fsPath ?? target, Array.isArray(options) ? undefined : options]);
}
