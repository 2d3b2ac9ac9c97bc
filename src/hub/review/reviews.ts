import { isAbsolute, resolve } from "node:path";
import { AGENTS, agentNamed } from "../../agents";
import { isInstalled } from "../../agents/program";
import { HandbellError, unlessItFails } from "../../platform/errors";
import { isInside, readText, realPath, statOf } from "../../platform/files";
import { inspectConfig, settingsFor } from "../../protocol/config";
import { MAX_QUOTE_CHARACTERS, type Subject } from "../../protocol/review/comment";
import type { Task } from "../../protocol/task";
import type { Delegator } from "../../tasks/delegation/delegator";
import type { Services } from "../services";
import { diffOfTurns } from "../turns/shown-changes";
import { promptForReview, readReview } from "./review-text";
import type { Target } from "./subjects";

const MAX_QUOTED_FILE_BYTES = 2 * 1024 * 1024;

export type ReviewServices = Pick<
  Services,
  "state" | "subjects" | "worktrees" | "turnDirectory" | "recorder" | "launcher" | "tasks"
>;

interface ReviewWish extends Target {
  turn?: number | string;
  reviewer?: string;
  model?: string;
  background?: boolean;
}

/** A review is a task of the subagent `reviewer`, whose prompt holds the diff. */
export async function startReview(services: ReviewServices, wish: ReviewWish, by: Delegator): Promise<Task> {
  const { subjects, launcher } = services;
  const subject = await subjects.find(wish);
  const { title, top } = subjects.describe(subject);
  const { diff, job } = await workOf(
    services,
    wish.turn === undefined ? subject : await subjects.named(wish),
    wish,
    by,
  );
  if (diff === "") throw new HandbellError("refused", `"${title}" has no changes to review.`);
  const { task, session } = unlessItFails(() => subjects.workerOf(subject)) ?? {};
  const request = {
    prompt: promptForReview({ job: job || title, diff, top }),
    description: `Review: ${title}`,
    cwd: top,
    subagent: "reviewer",
    agent: wish.reviewer ?? anotherAgentThan(task?.agent ?? session?.agent, services, by),
    models: wish.model ? [wish.model] : undefined,
    background: wish.background ?? false,
    worktree: false,
    review: { of: subject, top },
  };
  return launcher.spawn(request, by);
}

/** When a reviewer has answered, its findings become comments that wait for the user's decision. */
export function takeFindings({ tasks, comments, log }: Pick<Services, "tasks" | "comments" | "log">, task: Task): void {
  const { review, state, response = "" } = task;
  if (!review || state !== "completed") return;
  const { verdict, findings } = readReview(response);
  tasks.amend(task.id, { review: { ...review, verdict, findings } });
  const drafts = findings.map(({ path: written, ...finding }) => {
    const path = pathIn(review.top, written);
    const quote = linesOf(path, review.top, finding) ?? "";
    const reviewer = agentNamed(task.agent).label;
    return { ...finding, subject: review.of, path, side: "after" as const, quote, reviewer, isUndecided: true };
  });
  try {
    if (drafts.length > 0) comments.add(drafts);
  } catch (error) {
    log(`Could not keep the findings of task ${task.id} as comments`, error);
  }
}

/** Nothing if the file has no such lines. No file outside `top` is read. */
export function linesOf(path: string, top: string, { line, endLine }: { line: number; endLine: number }) {
  const stats = isInside(realPath(top), realPath(path)) ? statOf(path) : undefined;
  if (!stats?.isFile()) return undefined;
  if (stats.size > MAX_QUOTED_FILE_BYTES) return "";
  const lines = unlessItFails(() => readText(path))
    ?.split(/\r?\n/)
    .slice(line - 1, endLine);
  return lines?.length ? lines.join("\n").slice(0, MAX_QUOTE_CHARACTERS).toWellFormed() : undefined;
}

/** A reviewer may copy the `b/` that a diff puts before each path. */
function pathIn(top: string, written: string): string {
  const path = resolve(top, written);
  return isAbsolute(written) || statOf(path) ? path : resolve(top, written.replace(/^[ab]\//, ""));
}

async function workOf(services: ReviewServices, subject: Subject, { turn }: ReviewWish, { env }: Delegator) {
  const { worktrees, turnDirectory, recorder, tasks } = services;
  const { kind, id, agent } = subject;
  if (kind === "worktree") {
    if (turn !== undefined) throw new HandbellError("usage", "A worktree has no turns. Name its task or session.");
    const its = tasks.records.inWorktree(id).filter(({ task }) => !task.review && !task.parentId);
    const [first] = its.sort((a, b) => a.task.createdAt.localeCompare(b.task.createdAt));
    return { diff: await worktrees.diff(id, env), job: first?.task.prompt };
  }
  const turns = await turnDirectory.list({ id, agent, task: kind === "task" ? id : undefined });
  const wanted = turns.filter((one) => turn === undefined || one.turn === turn || one.record?.id === turn);
  return {
    diff: (await diffOfTurns(recorder, turns, turn)).diff,
    job: wanted.map(({ prompt }) => prompt).join("\n\n"),
  };
}

/** Its own, if no other is installed. */
function anotherAgentThan(author: string | undefined, { state }: ReviewServices, { env }: Delegator) {
  const { config } = inspectConfig(state);
  const installed = AGENTS.filter((agent) => isInstalled(agent, settingsFor(config, agent.id), env)).map(
    ({ id }) => id,
  );
  return [config.tasks.defaultAgent, ...installed].find((id) => id && id !== author) ?? author;
}
