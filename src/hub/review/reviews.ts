import { AGENTS } from "../../agents";
import { isInstalled } from "../../agents/program";
import { HandbellError, unlessItFails } from "../../platform/errors";
import { inspectConfig, settingsFor } from "../../protocol/config";
import type { Subject } from "../../protocol/review/comment";
import type { Task } from "../../protocol/task";
import type { Delegator } from "../../tasks/delegation/delegator";
import type { Services } from "../services";
import { diffOfTurns } from "../turns/shown-changes";
import { promptForReview } from "./review-text";
import type { Target } from "./subjects";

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
  const { diff, job, notes } = await workOf(
    services,
    wish.turn === undefined ? subject : await subjects.named(wish),
    wish,
    by,
  );
  if (diff === "") throw new HandbellError("refused", [`"${title}" has no changes to review.`, ...notes].join("\n"));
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
  const reviewing = await launcher.spawn(request, by);
  // What the diff lacks, the verdict does not cover.
  if (notes.length > 0) services.tasks.amend(reviewing.id, { notes: [...reviewing.notes, ...notes] });
  return reviewing;
}

async function workOf(services: ReviewServices, subject: Subject, { turn }: ReviewWish, { env }: Delegator) {
  const { worktrees, turnDirectory, recorder, tasks } = services;
  const { kind, id, agent } = subject;
  if (kind === "worktree") {
    if (turn !== undefined) throw new HandbellError("usage", "A worktree has no turns. Name its task or session.");
    const its = tasks.records.inWorktree(id).filter(({ task }) => !task.review && !task.parentId);
    const [first] = its.sort((a, b) => a.task.createdAt.localeCompare(b.task.createdAt));
    return { diff: await worktrees.diff(id, env), job: first?.task.prompt, notes: [] };
  }
  const turns = await turnDirectory.list({ id, agent, task: kind === "task" ? id : undefined });
  const wanted = turns.filter((one) => turn === undefined || one.turn === turn || one.record?.id === turn);
  return {
    ...(await diffOfTurns(recorder, turns, turn)),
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
