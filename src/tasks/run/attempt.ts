import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Agent } from "../../agents/agent";
import type { Headless, RunEvent } from "../../agents/headless";
import { commandFor, launchSite } from "../../agents/launch";
import { awakeSince } from "../../platform/awake-time";
import type { Environment } from "../../platform/environment";
import { HandbellError } from "../../platform/errors";
import { isFolder, makePrivateFolder, writeJson } from "../../platform/files";
import { gateCommand } from "../../platform/installation/launchers";
import type { StateFolder } from "../../platform/state-folder";
import type { ToolCall } from "../../protocol/policy";
import type { Attempt, FailureKind } from "../../protocol/task";
import { totalTokensOf } from "../../protocol/usage";
import { sourceOf } from "../../transcripts/sources";
import { type GateFile, gatePathIn, wasApproved } from "../policy/gate";
import { decide, permissionsOf } from "../policy/policy";
import type { Ending, TaskRecord } from "../records";
import { AttemptProgress } from "./attempt-progress";
import { endingOf, failedWith } from "./endings";
import { outputPaths, RunOutput } from "./run-output";
import type { TaskKeeper } from "./task-keeper";
import { redact, type TaskLog } from "./task-log";

const LOOK_EVERY_MS = 150;
/** The record has these, and a completed run's answer was logged as it was said. */
const UNLOGGED: RunEvent["type"][] = ["usage", "session", "completed", "recovered"];
/**
 * How long an agent may retry by itself. If retrying is hopeless or another model waits, a moment. Otherwise until a retry
 * fails a little later, or for longer while it is silent, since a retry that got through may be thinking.
 */
const PATIENCE = { retries: 2, briefMs: 3000, failingMs: 10_000, silentMs: 45_000 };
/** How long an agent may stay after its last answer. One that waits for its own commands would not leave by itself. */
const LEAVING_MS = { forCommands: 300, otherwise: 10_000 };

/** What all the attempts of one task work with. */
export interface RunContext {
  state: StateFolder;
  agent: Agent;
  headless: Headless;
  record: TaskRecord;
  keeper: TaskKeeper;
  log: TaskLog;
  /** The task's folder. */
  folder: string;
  /** Saves the record if `lasting`, and tells whoever watches. False if it could not be saved. */
  changed(lasting: boolean): boolean;
}

export const scratchOf = ({ folder }: Pick<RunContext, "folder">) => join(folder, "run");
const keepOf = ({ folder }: RunContext) => join(folder, "session");
export const runName = ({ record }: RunContext) => `attempt-${record.task.attempts.length}`;
const gatePathOf = (runContext: RunContext) => gatePathIn(scratchOf(runContext));

/** Starts the agent for the task's last attempt. */
export async function startAttempt(
  runContext: RunContext,
  attempt: Attempt,
  prompt: string,
  env: Environment,
): Promise<void> {
  const { state, agent, record } = runContext;
  const { task, plan } = record;
  if (!isFolder(task.cwd)) throw new HandbellError("failed", `The folder ${task.cwd} does not exist.`);
  const [scratch, keep] = [scratchOf(runContext), keepOf(runContext)];
  rmSync(scratch, { recursive: true, force: true });
  for (const folder of [scratch, keep]) makePrivateFolder(folder);
  const gateFile: GateFile = { taskId: task.id, agent: agent.id, cwd: task.cwd, policy: plan.policy };
  writeJson(gatePathOf(runContext), gateFile);

  const site = await launchSite(agent, { state, env, home: plan.home });
  const resume =
    attempt.continued && task.sessionId ? { sessionId: task.sessionId, transcript: record.transcript } : undefined;
  const prepared = await runContext.headless.prepare({
    site,
    prompt,
    resume,
    scratch,
    keep,
    mode: task.executionMode,
    cwd: task.cwd,
    gitFolders: plan.gitFolders,
    instructions: plan.instructions,
    model: attempt.model,
    permissions: permissionsOf(plan.policy),
    gate: gateCommand(state, gatePathOf(runContext)),
  });
  attempt.model ??= prepared.model;
  task.sessionId = prepared.sessionId ?? resume?.sessionId;
  record.transcript = prepared.isFork ? undefined : (prepared.transcript ?? resume?.transcript);
  runContext.changed(true);
  const command = commandFor(site, { keeperId: record.keeper, cwd: task.cwd, args: prepared.args, env: prepared.env });
  // Preparing can take long enough for a cancel to come.
  if (record.stopping) return;
  const io = { stdin: prepared.stdin, ...outputPaths(scratch) };
  await runContext.keeper.start(runName(runContext), { ...command, endsAbruptly: prepared.endsAbruptly }, io);
}

/** Reads the attempt's output from its start until it has ended. `hasFallback` says whether another model could take over. */
export async function followAttempt(
  runContext: RunContext,
  attempt: Attempt,
  hasFallback: () => boolean,
): Promise<Ending & { hasActed: boolean }> {
  const { record, keeper } = runContext;
  const { task, plan } = record;
  const isForbidden = (call: ToolCall) => {
    const decision = decide(plan.policy, call, task.cwd);
    return decision === "deny" || (decision === "ask" && !wasApproved(gatePathOf(runContext), call));
  };
  const progress = new AttemptProgress(record, attempt, isForbidden);
  const reader = runContext.headless.reader(permissionsOf(plan.policy), scratchOf(runContext));
  const take = (event: RunEvent) => {
    progress.take(event);
    if (record.stopping) task.activity = "Stopping";
    if (!UNLOGGED.includes(event.type)) runContext.log.add(event);
    runContext.changed(event.type === "session");
  };
  const output = new RunOutput(scratchOf(runContext), reader, take);
  runContext.log.rewindTo(record.logOffset);
  task.pid = keeper.record?.agent?.pid;
  runContext.changed(true);

  let givenUpOn: { failure: FailureKind; message: string } | undefined;
  let isStopping = false;
  for (; ; await keeper.changes.until(() => keeper.record?.exit, LOOK_EVERY_MS)) {
    const exit = await keeper.end();
    await output.catchUp(exit !== undefined);
    if (exit) {
      if (exit !== "unseen" && !exit.stopped) reader.end?.(exit).forEach(take);
      if (task.sessionId) record.transcript ??= runContext.headless.transcriptIn?.(keepOf(runContext), task.sessionId);
      if (runContext.headless.countsInTranscript) take(await usageInTranscript(runContext));
      const { outcome, hasActed } = progress;
      if (outcome?.type === "completed") task.response = outcome.response;
      const gaveUp = givenUpOn && failedWith(givenUpOn);
      // A keeper that is silent or gone does not record that the end was asked for.
      const answered: Ending | undefined = isStopping && progress.answeredAt ? { state: "completed" } : undefined;
      const ending =
        record.stopping ?? gaveUp ?? answered ?? endingOf(runContext.agent, plan, progress, exit, output.stderrTail);
      return { ...ending, error: ending.error && redact(ending.error), hasActed };
    }
    if (!isStopping && hasRetriedEnough(progress.trouble, hasFallback())) givenUpOn = progress.trouble;
    if (progress.outcome?.type === "failed" && progress.outcome.mustStop) givenUpOn ??= progress.outcome;
    if (!isStopping && (record.stopping || givenUpOn || hasOutstayed(progress))) {
      isStopping = true;
      await keeper.stopRun();
    }
  }
}

async function usageInTranscript({ agent, record }: RunContext): Promise<RunEvent> {
  // A run that ends at once leaves no transcript.
  const reading = await sourceOf(agent)
    .read(record.transcript ?? "")
    .catch(() => undefined);
  const tokens = reading?.responses.reduce((sum, response) => sum + totalTokensOf(response), 0);
  return { type: "usage", tokens, tokensAreCumulative: true };
}

function hasOutstayed({ answeredAt, outcome }: AttemptProgress): boolean {
  if (!answeredAt || outcome?.type !== "completed") return false;
  return awakeSince(answeredAt) > (outcome.waitsFor === "commands" ? LEAVING_MS.forCommands : LEAVING_MS.otherwise);
}

function hasRetriedEnough(trouble: AttemptProgress["trouble"], hasFallback: boolean): boolean {
  if (!trouble) return false;
  const isHopeless = trouble.failure === "auth" || trouble.failure === "missing-model";
  const waited = awakeSince(trouble.since);
  if (isHopeless || hasFallback) return trouble.retries >= PATIENCE.retries || waited >= PATIENCE.briefMs;
  return waited - awakeSince(trouble.latest) >= PATIENCE.failingMs || waited >= PATIENCE.silentMs;
}
