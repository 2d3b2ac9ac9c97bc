import { join } from "node:path";
import { type Fields, fieldsOf, listOf, numberOf, parseRecord, stringOf, timeOf } from "../../platform/json";
import { oneLine } from "../../platform/text";
import type { Folded, TranscriptFormat, Turn } from "../agent";
import { jobTitleOf } from "../job-title";
import { errorText, turnFailureOf } from "../turn-failure";

interface Digest extends Folded<"id" | "parentId" | "cwd" | "branch" | "model" | "updatedAt" | "turn"> {
  /** The name that its parent gave to a subagent, or its kind. */
  name?: string;
  /** Codex runs it for itself, as to write memories. */
  isInternal?: boolean;
  isFork?: boolean;
  /** The records being read were copied from the session that this one was forked from. */
  isInherited?: boolean;
  firstPrompt?: string;
  /** For the oldest files, which have no event that tells a prompt from what Codex adds in the user's name. */
  firstUserMessage?: string;
  isAutoReviewed?: boolean;
  /** Those that it has asked in this turn without waiting, and that have no answer yet. */
  openQuestions?: string[];
  tokens: number;
  /** Codex's own running total, which it may repeat, and which a fork carries over. */
  total?: number;
  /** When the limits that are used up will all have reset, in seconds. */
  limitResetsAt?: number;
}

const SCRIPTED_QUESTION = /\btools\.message_user__request_user_input\((?:.{0,500}?\bquestion"?: *"([^"]*)")?/s;
const MAX_OPEN_QUESTIONS = 20;
export const INJECTED = /^\s*(<[a-z_]+[ >]|# AGENTS\.md instructions)/;
export const EDITOR_CONTEXT = /^[\s\S]*?\n## My request for Codex:\n/;
export const RECORD_KIND = /^\{"timestamp":"[^"]*",(?:"ordinal":\d+,)?"type":"(\w+)","payload":\{(?:"type":"(\w+)")?/;
/** Records that make up most of a file's bytes and tell nothing. */
const BULK = /^(world_state|compacted|token_usage_record|reasoning|additional_tools|custom_tool_call|\w+_output)$/;

export const transcripts: TranscriptFormat<Digest> = {
  version: 3,
  roots: (home) => [join(home, "sessions")],
  mayHoldTranscripts: (folder) => folder.length <= 3,
  isTranscript: (file) => /^rollout-.+\.jsonl$/.test(file.at(-1) ?? ""),
  begin: () => ({ tokens: 0 }),

  mayMatter(line, digest) {
    const [, type = "", kind = type] = RECORD_KIND.exec(line.toString("latin1", 0, 160)) ?? [];
    return kind === "item_completed" ? !digest.firstPrompt : !BULK.test(kind) || line.includes("__request_user_input(");
  },

  fold(digest, record) {
    // The oldest files have a bare header, and items with no envelope.
    const payload = fieldsOf(record.payload ?? record);
    const at = timeOf(record.timestamp);
    if (record.type === "session_meta" || (record.type === undefined && record.id)) foldHeader(digest, payload);
    else if (record.type === "turn_context") foldSettings(digest, payload);
    else if (record.type === "event_msg") foldEvent(digest, payload, at);
    else foldItem(digest, payload, at);
  },

  summarize(digest) {
    const { id, parentId, cwd, branch, model, updatedAt, isAutoReviewed } = digest;
    const turn = digest.turn && { ...digest.turn, isAutoReviewed, openQuestion: digest.openQuestions?.[0] };
    const title = digest.name ?? digest.firstPrompt ?? digest.firstUserMessage;
    const isEmpty = digest.isInternal || !(title || turn || digest.isFork);
    return id
      ? { id, parentId, cwd, title, branch, model, updatedAt, turn, isEmpty, tokens: digest.tokens || undefined }
      : undefined;
  },

  titleLog: {
    path: (home) => join(home, "session_index.jsonl"),
    read(record) {
      const [id, title] = [stringOf(record.id), jobTitleOf(stringOf(record.thread_name) ?? "")];
      return id && title ? { id, title } : undefined;
    },
  },
};

function foldHeader(digest: Digest, header: Fields): void {
  if (digest.id) {
    digest.isInherited ||= header.id !== digest.id;
    return;
  }
  const { subagent, internal } = fieldsOf(header.source);
  digest.id = stringOf(header.id);
  digest.parentId = stringOf(header.parent_thread_id ?? fieldsOf(fieldsOf(subagent).thread_spawn).parent_thread_id);
  const name = stringOf(header.agent_path)?.split("/").at(-1) ?? stringOf(fieldsOf(subagent).other ?? subagent);
  digest.name = digest.parentId && name?.replaceAll("_", " ");
  digest.isInternal = !digest.parentId && Boolean(subagent ?? internal);
  digest.isFork = Boolean(header.forked_from_id);
  digest.cwd = stringOf(header.cwd);
  digest.branch = stringOf(fieldsOf(header.git).branch);
}

function foldSettings(digest: Digest, settings: Fields): void {
  digest.model = stringOf(settings.model) ?? digest.model;
  digest.isAutoReviewed = (settings.approvals_reviewer ?? "user") !== "user";
}

function foldEvent(digest: Digest, event: Fields, at: number | undefined): void {
  const item = fieldsOf(event.item);
  // Ids begin with their time, so a turn with a lower one is from before the fork.
  if (event.type === "task_started" && !(String(event.turn_id) < String(digest.id))) digest.isInherited = false;
  if (event.type === "token_count") countTokens(digest, fieldsOf(event.info));
  if (event.rate_limits) digest.limitResetsAt = resetOfSpentLimits(fieldsOf(event.rate_limits));
  if (digest.isInherited && digest.parentId) return;
  if (event.type === "user_message") digest.firstPrompt ??= titleOf(stringOf(event.message) ?? "");
  if (item.type === "UserMessage") digest.firstPrompt ??= titleOf(textsOf(item).join(" "));

  const turn = at === undefined || digest.isInherited ? undefined : turnAfter(event, digest, at);
  if (turn) Object.assign(digest, { turn, updatedAt: at });
  if (turn?.state !== "ready") return;
  // The turn's end takes a question off the screen, and a prompt is then the way to answer it.
  if (turn.finished && digest.openQuestions?.[0]) turn.detail ??= `It asked: ${digest.openQuestions[0]}`;
  digest.openQuestions = undefined;
}

function turnAfter(event: Fields, { turn, limitResetsAt = 0 }: Digest, at: number): Turn | undefined {
  switch (event.type) {
    case "task_started":
      return { state: "working", at };
    // It follows the last of a response's tools, and so shows that whatever they asked has been answered.
    case "token_count":
      return turn && turn.state !== "ready" ? { state: "working", at } : undefined;
    case "task_complete": {
      const { message, codex_error_info } = fieldsOf(event.error);
      const error = errorText(stringOf(message) ?? "");
      const failure = turnFailureOf(error, at, {
        isLimit: codex_error_info === "usage_limit_exceeded",
        resetsAtSeconds: limitResetsAt * 1000 > at ? limitResetsAt : undefined,
      });
      return { state: "ready", at, finished: true, ...(error && { detail: `API error: ${oneLine(error)}`, failure }) };
    }
    case "turn_aborted":
      return { state: "ready", at };
    default:
      return undefined;
  }
}

function resetOfSpentLimits({ primary, secondary }: Fields): number {
  const spent = [primary, secondary].map(fieldsOf).filter(({ used_percent }) => (numberOf(used_percent) ?? 0) >= 100);
  return Math.max(0, ...spent.map(({ resets_at }) => numberOf(resets_at) ?? 0));
}

function foldItem(digest: Digest, item: Fields, at: number | undefined): void {
  const questions = () => listOf(parseRecord(stringOf(item.arguments) ?? "")?.questions);
  const waitFor = (question = "") => {
    if (at !== undefined && !digest.isInherited)
      digest.turn = { state: "needs-input", at, detail: oneLine(question) || undefined };
  };
  if (item.name === "request_user_input") waitFor(stringOf(questions()[0]?.question));
  // The default models call that tool from a script, whose arguments need not be JSON.
  const scripted = item.name === "exec" ? SCRIPTED_QUESTION.exec(stringOf(item.input) ?? "") : null;
  if (scripted) waitFor(scripted[1]);
  if (item.name === "request_user_input_async" && !digest.isInherited) {
    const asked = questions().map(({ title }) => oneLine(String(title)));
    digest.openQuestions = [...(digest.openQuestions ?? []), ...asked].slice(-MAX_OPEN_QUESTIONS);
  }
  if (item.role === "assistant") digest.updatedAt = at ?? digest.updatedAt;
  if (item.role !== "user" || (digest.isInherited && digest.parentId)) return;
  for (const text of textsOf(item)) {
    const answered = questionsAnsweredIn(text);
    digest.openQuestions = digest.openQuestions?.filter((question) => !answered.includes(question));
    if (INJECTED.test(text)) digest.cwd ??= /(?:<cwd>|Current working directory: )([^<\n]+)/.exec(text)?.[1];
    else {
      digest.firstUserMessage ??= titleOf(text);
      digest.updatedAt = at ?? digest.updatedAt;
    }
  }
}

function questionsAnsweredIn(text: string): string[] {
  const replies = /^<send_user_message_question_reply>\s*(\[.*\])/s.exec(text)?.[1];
  return replies
    ? listOf(parseRecord(`{"replies":${replies}}`)?.replies).map(({ question }) => oneLine(String(question)))
    : [];
}

function countTokens(digest: Digest, info: Fields): void {
  const tokensIn = (usage: unknown) => numberOf(fieldsOf(usage).total_tokens);
  const total = tokensIn(info.total_token_usage);
  if (total === undefined || total === digest.total) return;
  // After a compaction the last usage is an estimate of what is left, so it counts only where the total cannot.
  const added =
    digest.total !== undefined && total > digest.total ? total - digest.total : tokensIn(info.last_token_usage);
  if (!digest.isInherited) digest.tokens += added ?? total;
  digest.total = total;
}

export function textsOf(message: Fields): string[] {
  return listOf(message.content).flatMap((part) => stringOf(part.text) ?? []);
}

function titleOf(prompt: string): string | undefined {
  return jobTitleOf(prompt.replace(EDITOR_CONTEXT, ""));
}
