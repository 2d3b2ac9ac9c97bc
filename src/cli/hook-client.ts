// Agents wait for this program, so it loads next to nothing, never starts a hub, and says nothing when it has no answer.
import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { askHub, HOOK_DEADLINE_MS } from "../platform/hook-call";
import { presenceFileName } from "../platform/presence";
import { StateFolder } from "../platform/state-folder";
import { answerWithoutHub, mayNeedReview } from "../platform/unanswered-hooks";

/** Leaves the hub time to answer. */
const OWNER_DEADLINE_MS = HOOK_DEADLINE_MS - 250;

/** With the mode `unanswered`, the launcher has found that no hub answers. */
export function runHook(agent = "", mode = ""): void {
  const leave = () => process.exit(0);
  process.on("uncaughtException", leave);
  const age = process.uptime() * 1000;
  const at = Date.now() - age;
  const chunks: Buffer[] = [];
  const payloadSoFar = () => Buffer.concat(chunks).toString();
  const state = () => StateFolder.of();
  // To leave in silence is to let the write through. On a busy machine the timer may fire before stdin has been read.
  const giveUp = () => setImmediate(() => mayNeedReview(state(), payloadSoFar()) || leave());
  const deadline = setTimeout(giveUp, Math.max(HOOK_DEADLINE_MS - age, 300));

  const ask = async (payload: string) => {
    const pid = (await ownerOf(state(), { agent, payload })) || process.ppid;
    keepPresence(state(), presenceFileName(agent, pid), mode, payload);
    const call = { agent, payload, pid, at, asksPerson: mode === "ask" };
    return askHub(state(), call, HOOK_DEADLINE_MS, { onStay: () => clearTimeout(deadline) });
  };

  process.stdin.on("data", (chunk) => chunks.push(chunk));
  process.stdin.on("end", async () => {
    const payload = payloadSoFar();
    const answer = mode === "unanswered" ? undefined : await ask(payload).catch(() => undefined);
    process.stdout.write(answer ?? answerWithoutHub(state(), agent, payload), leave);
  });
}

async function ownerOf(state: StateFolder, hook: { agent: string; payload: string }): Promise<number | undefined> {
  if (process.platform !== "win32") return Number(process.env.HANDBELL_HOOK_PARENT);
  const { hookOwner } = await import("../platform/windows/hook-owner");
  return hookOwner(state, hook, OWNER_DEADLINE_MS - process.uptime() * 1000);
}

function keepPresence(state: StateFolder, name: string, mode: string, payload: string): void {
  const path = state.file("presence", name);
  if (mode === "forget") rmSync(path, { force: true });
  if (mode !== "remember") return;
  try {
    mkdirSync(state.file("presence"), { recursive: true, mode: 0o700 });
    writeFileSync(`${path}.${process.pid}`, payload, { mode: 0o600 });
    renameSync(`${path}.${process.pid}`, path);
  } catch {
    // With a full disk, a hub that runs must hear of it all the same.
  }
}
