// What a host sends is input. All that is listed beside this machine's own, or acted on, is checked here. The rest is only ever shown, as text.
import * as z from "zod";
import { HandbellError } from "../../platform/errors";
import { oneLine } from "../../platform/text";
import { commitId } from "../fields";
import { describeIssues } from "../peer";
import { TOOLS } from "../policy";
import { END_STATES } from "../task";
import type { Checks } from "./bridge";

const word = z.string().regex(/^[^\p{Cc}]{1,4096}$/u);
const text = z.string();
const time = z.string().refine((value) => !Number.isNaN(Date.parse(value)), "is no time");
const amount = z.number().min(0);
const optional = <Shape extends z.ZodRawShape>(shape: Shape) => z.object(shape).partial().shape;
const flags = (...names: string[]) => optional(Object.fromEntries(names.map((name) => [name, z.boolean()])));
/** A later version may have more of these. */
const oneOf = <Value extends string>(values: readonly [Value, ...Value[]], otherwise: Value) =>
  z.enum(values).catch(otherwise);

export const taskOfHost = z.looseObject({
  id: word,
  state: z.enum(["queued", "running", "retrying", ...END_STATES]),
  ...{ agent: word, subagent: word, description: text, prompt: text, cwd: text, createdAt: time },
  attempts: z.array(z.looseObject({ startedAt: time })),
  denied: z.array(z.object({ tool: oneOf(TOOLS, "other"), subject: text.optional() })),
  notes: z.array(text),
  ...optional({ startedAt: time, endedAt: time, model: text, sessionId: word, worktree: word, pid: z.int() }),
  ...optional({ activity: text, response: text, error: text, failure: word, tokens: amount, costUsd: amount }),
  ...optional({
    allowable: z.array(oneOf(TOOLS, "other")),
    checks: z.array(z.looseObject({ name: text, outcome: word })),
  }),
});

function schemasFor(host: string, nameHere: (id: string) => string) {
  const id = word.transform(nameHere);
  const there = <Value extends object>(value: Value) => ({ ...value, host });
  const kind = oneOf(["prompt", "permission", "review", "grant", "call"], "call");
  const session = z
    .object({
      ...{ id, agent: word, title: text, cwd: text, updatedAt: time },
      state: oneOf(["working", "needs-input", "ready", "idle", "unknown"], "unknown"),
      ...flags("unread", "muted", "holdsPaused", "pinned", "archived"),
      ...optional({
        detail: text,
        branch: text,
        model: text,
        transcript: text,
        checkState: word,
        queuedPrompts: z.array(text),
      }),
      ...optional({ tokens: amount, costUsd: amount, subagents: amount, queuedMessages: amount }),
      ...optional({ parentId: id, startId: id, worktree: id, workingSubagents: z.array(id) }),
      ...optional({
        // Without the pids above it, which would be taken for those of a terminal here.
        owner: z.object({ kind: word, description: text, pid: z.int().optional(), keeper: id.optional() }),
        questions: z.array(z.object({ id, kind, summary: text })),
        request: z.object({ id, summary: text, isWhole: z.boolean() }),
        failure: z.object({ kind: word, message: text, resetsAt: time.optional() }),
        withdrawn: z.array(text),
      }),
    })
    .transform(there);
  const question = z
    .object({
      ...{ id, kind, asker: text, summary: text, options: z.array(text).max(100), askedAt: time, cwd: text },
      ...optional({ job: text, detail: text, task: id, session: z.object({ agent: word, id }) }),
      ending: z.object({ how: word, message: text, at: time, option: text.optional(), ...flags("isLate") }).optional(),
    })
    .transform(there);
  const hit = z.object({
    ...{ id, agent: word, title: text, cwd: text, updatedAt: time, snippet: text },
    ...optional({ task: id, subagent: id, offset: amount }),
  });
  const usage = z.looseObject({
    ...{ input: amount, output: amount, cacheRead: amount, cacheWrite: amount, costUsd: amount.nullable() },
    ...{ reportedCostUsd: amount, estimatedCostUsd: amount, unpricedModels: z.array(text) },
  });
  const limit = z.object({
    agent: word,
    usedPercent: amount,
    seenAt: time,
    ...optional({ windowMinutes: amount, resetsAt: time }),
  });
  const problems = z.array(text.transform((problem) => `On ${host}: ${problem}`));
  const page = { total: amount, totalEverywhere: amount, problems };
  const task = taskOfHost.transform(there);
  const worktree = z.looseObject({ id, label: text });
  const each = (schema: z.ZodType, ...methods: string[]) =>
    Object.fromEntries(methods.map((method) => [method, schema]));
  const results: Record<string, z.ZodType> = {
    ...each(
      session,
      "session",
      "mark",
      "start",
      "startWithArguments",
      "adopt",
      "attach",
      "interrupt",
      "stop",
      "sessionOfTask",
    ),
    ...each(task, "task", "runTask", "resumeTask", "retryTask", "cancelTask"),
    ...each(z.array(hit.transform(there)), "search", "sessionsThatChanged"),
    sessions: z.object({ sessions: z.array(session), ...page }),
    subagentSessions: z.array(session),
    tasks: z.object({ tasks: z.array(task), ...page }),
    questions: z.object({ open: z.array(question), ended: z.array(question) }),
    question,
    answerQuestion: question.optional(),
    conversation: z.object({
      session,
      page: z.looseObject({ entries: z.array(z.looseObject({ kind: word, id: text })) }),
    }),
    review: z.looseObject({ id }),
    worktreeChanges: z.looseObject({ worktree }),
    restoreWorktree: worktree,
    checkReports: z.array(z.looseObject({ session: z.object({ agent: word, id }).optional() })),
    agents: z.array(z.looseObject({ id: word, label: word })),
    usage: z.object({
      rows: z.array(usage.extend({ key: text }).transform(there)),
      total: usage,
      limits: z.array(limit.transform(there)),
      problems,
    }),
    worktreePatch: z.object({
      source: word,
      label: text,
      baseCommit: commitId,
      patch: z.base64(),
      leftOut: z.array(text),
    }),
  };
  const message = z.object({ message: text });
  const notices: Record<string, z.ZodType> = {
    ...each(message, "doctorProgress", "worktreeProgress"),
    changed: z.object({ topics: z.array(word) }),
    someSessions: z.object({ sessions: z.array(session) }),
    ring: z.object({
      rings: z.array(
        z.object({
          event: z.enum(["needs-input", "finished"]),
          session,
          changingTurn: word.optional(),
          ...flags("isRepeat"),
        }),
      ),
      anyWindowFocused: z.boolean(),
    }),
    ask: message.extend({ id, anyWindowFocused: z.boolean() }),
    warning: message.extend({ unsent: z.object({ id, agent: word, text, hasEnded: z.boolean() }).optional() }),
  };
  const alternatives = z.array(z.enum(["show", "attach", "fork", "wait", "force", "choose-folder"]));
  return { results, notices, refusal: z.object({ session, alternatives, cwd: text.optional() }) };
}

/** Each row gets its `host`, and each id in it the name by which the client knows it. */
export function checksForHub(host: string, nameHere = (id: string) => id): Checks {
  const { results, notices, refusal } = schemasFor(host, nameHere);
  return {
    result(method, result) {
      const { data = result, error } = Object.hasOwn(results, method) ? (results[method]?.safeParse(result) ?? {}) : {};
      if (!error) return data;
      throw new HandbellError(
        "failed",
        `Handbell cannot read what ${host} has sent (${oneLine(describeIssues(error), 200)}). Update Handbell on both machines.`,
      );
    },
    notice: (name, notice) => (Object.hasOwn(notices, name) ? notices[name]?.safeParse(notice).data : undefined),
    errorDetails: (details) => refusal.safeParse(details).data,
  };
}

const exit = z.object({ code: z.int().nullish(), signal: word.nullish(), ...flags("stopped") });
const KEEPER_NOTICES = {
  data: z.object({ data: text }),
  exited: z.object({ record: z.object({ exit: exit.optional() }) }),
};

export const CHECKS_FOR_KEEPER: Checks = {
  result: () => undefined,
  notice: (name, notice) =>
    name === "data" || name === "exited" ? KEEPER_NOTICES[name].safeParse(notice).data : undefined,
  errorDetails: () => undefined,
};
