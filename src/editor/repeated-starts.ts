import { fieldsOf } from "../platform/json";

/** The longest that the two clicks of a double click lie apart. */
const DOUBLE_CLICK_MS = 500;

/**
 * The commands that start something, that lead to it through a dialog, or whose button gives way to one that does.
 * A spawn first asks for its prompt.
 */
const STARTING_COMMANDS = new Set([
  "addMachine",
  "adopt",
  "adoptInFolder",
  "adoptTask",
  "adoptWhenClosed",
  "adoptWithPrompt",
  "allowAndResume",
  "applyWorktree",
  "attach",
  "cancelTask",
  "cancelRace",
  "connect",
  "discardWorktree",
  "fork",
  "handBackConflicts",
  "handOff",
  "keepEntrant",
  "newSession",
  "requestReview",
  "restoreWorktree",
  "resumeTask",
  "retryTask",
  "sendComments",
  "startHandOff",
  "stop",
  "withdraw",
]);

/** When one question is answered, the next one's tab or notification takes its place under the pointer. */
const APPROVING_COMMANDS = new Set(["allow", "approveWrite"]);

/** Makes a double click, or an impatient second one, share the outcome of the first. */
export class RepeatedStarts {
  private readonly starts = new Map<string, { outcome: Promise<unknown>; until: number }>();
  private clickedAt = Number.NEGATIVE_INFINITY;

  constructor(private readonly now = () => performance.now()) {}

  /** `command` gives nothing if it started nothing, and may then be tried again at once. */
  async run(name: string, args: unknown[], isFromRow: boolean, command: () => Promise<unknown>): Promise<unknown> {
    for (const [key, { until }] of this.starts) if (until <= this.now()) this.starts.delete(key);
    const key = keyOf(name, args);
    const earlier = key && this.starts.get(key);
    if (earlier) return earlier.outcome;
    const isClick = key ? isFromRow : APPROVING_COMMANDS.has(name) && typeof args[0] === "object";
    if (isClick) {
      // The first click moves things, so the second may land on another button.
      if (this.now() - this.clickedAt < DOUBLE_CLICK_MS) return undefined;
      this.clickedAt = this.now();
    }
    if (!key) return command();

    const startedAt = this.clickedAt;
    const start = { outcome: command(), until: Number.POSITIVE_INFINITY };
    this.starts.set(key, start);
    const result = await start.outcome.catch(() => undefined);
    // Nothing has moved, so the next click is meant for what it lands on.
    if (result === undefined && isClick && this.clickedAt === startedAt) this.clickedAt = Number.NEGATIVE_INFINITY;
    // A script that names an id and awaits the command means its next call too.
    start.until = this.now() + (result === undefined || typeof args[0] === "string" ? 0 : DOUBLE_CLICK_MS);
    return start.outcome;
  }
}

function keyOf(name: string, [target, options]: unknown[]): string | undefined {
  if (!STARTING_COMMANDS.has(name)) return undefined;
  // A comment thread has its document in `uri`.
  const { id, agent, prompt, uri, fsPath = fieldsOf(uri).fsPath } = fieldsOf(target);
  // Only a script says what to start, and it may want several alike.
  if (name === "newSession" && !id && (agent || prompt)) return undefined;
  // It lasts for as long as it waits, and the next may be for another session.
  if (name === "adoptWhenClosed" && !target) return undefined;
  return JSON.stringify([name, id ?? fsPath ?? target, Array.isArray(options) ? undefined : options]);
}
