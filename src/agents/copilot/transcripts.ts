import { basename, dirname } from "node:path";
import { type Fields, fieldsOf, listOf, stringOf, timeOf } from "../../platform/json";
import { oneLine } from "../../platform/text";
import { jobTitleOf } from "../job-title";
import type { Folded, TranscriptFormat, Turn } from "../transcript-format";
import { turnFailureOf } from "../turn-failure";
import { errorIn, isTyped, typeOfLine } from "./records";
import { EVENTS_FILE, sessionsFolderIn, workspaceIn } from "./session-folders";
import { QUESTION_TOOL } from "./tools";
import { responsesIn, type UsageDigest } from "./usage";

/** The digest must stay small, so only the latest are listed. */
const MAX_SUBAGENTS = 200;
const BULK = /^(system\.message|assistant\.turn_end|assistant\.reasoning)$/;
const STOP_HOOK = "agentStop";

type Conversation = Folded<"title" | "model" | "updatedAt" | "turn">;

interface Digest extends Conversation, Folded<"cwd" | "branch">, UsageDigest {
  subagents?: (Conversation & { id: string })[];
  /** By the id of its call, what each dialog that is open asks. Calls run side by side, and subagents ask too. */
  questions?: Record<string, string>;
}

/** One file for a session and all its subagents, whose records carry an `agentId`. */
export const transcripts: TranscriptFormat<Digest> = {
  version: 1,
  roots: (home) => [sessionsFolderIn(home)],
  mayHoldTranscripts: (folder) => folder.length === 1,
  isTranscript: (file) => file.length === 2 && file[1] === EVENTS_FILE,
  begin: () => ({}),
  recordStart: '{"type":"session.',
  subagentOf: ({ agentId }) => stringOf(agentId),

  mayMatter(line, { questions = {} }) {
    const type = typeOfLine(line) ?? "";
    if (type.startsWith("hook.")) return line.includes(STOP_HOOK);
    if (type === "tool.execution_start") return line.includes(QUESTION_TOOL);
    return type === "tool.execution_complete" ? Object.keys(questions).length > 0 : !BULK.test(type);
  },

  fold(digest, record, count) {
    const [type, data, at] = [String(record.type), fieldsOf(record.data), timeOf(record.timestamp) ?? 0];
    const subagentId = stringOf(record.agentId);
    for (const response of responsesIn(digest, record)) count?.(response);
    if (/^session\.(start|resume|context_changed)$/.test(type)) {
      const context = fieldsOf(data.context ?? data);
      digest.cwd ??= stringOf(context.cwd);
      digest.branch = stringOf(context.branch) ?? digest.branch;
    }
    if (!subagentId) foldConversation(digest, type, data, at);
    else if (/^(subagent\.|user\.|assistant\.|abort)/.test(type))
      foldConversation(subagentIn(digest, subagentId), type, data, at);
    foldQuestions(digest, subagentId && type === "abort" ? "" : type, data, at);
  },

  summarize(digest, path) {
    const [id, workspace] = [basename(dirname(path)), workspaceIn(dirname(path))];
    const { model, updatedAt, turn, subagents } = digest;
    const cwd = stringOf(workspace.cwd) ?? digest.cwd;
    if (!cwd && !updatedAt) return undefined;
    const [question] = Object.values(digest.questions ?? {});
    const name = stringOf(workspace.name ?? workspace.summary);
    // Until it has a better one, Copilot names a session by the start of its first prompt.
    const isFirstPrompt = name?.startsWith("<") || name?.includes("\n");
    return {
      id,
      cwd,
      model,
      updatedAt,
      branch: digest.branch ?? stringOf(workspace.branch),
      title: (name && !isFirstPrompt ? jobTitleOf(name) : undefined) ?? digest.title,
      turn: turn && question ? { state: "needs-input", at: turn.at, detail: question } : turn,
      isEmpty: updatedAt === undefined || undefined,
      nested: subagents?.map((subagent) => ({ ...subagent, cwd, parentId: id })),
    };
  },
};

function subagentIn(digest: Digest, id: string): Conversation {
  const known = digest.subagents?.find((subagent) => subagent.id === id);
  if (known) return known;
  const added: Conversation & { id: string } = { id };
  digest.subagents = [...(digest.subagents ?? []), added].slice(-MAX_SUBAGENTS);
  return added;
}

function foldConversation(conversation: Conversation, type: string, data: Fields, at: number): void {
  const turn = turnAfter(type, data, at);
  if (turn) conversation.turn = { ...turn, at };
  if (type === "subagent.started") conversation.title ??= oneLine(stringOf(data.agentDescription) ?? "") || undefined;
  if (type === "user.message" && isTyped(data)) conversation.title ??= jobTitleOf(stringOf(data.content) ?? "");
  if (type === "user.message" || type === "assistant.message") conversation.updatedAt = at;
  if (type === "assistant.message") conversation.model = stringOf(data.model) ?? conversation.model;
}

function turnAfter(type: string, data: Fields, at: number): Omit<Turn, "at"> | undefined {
  const [working, finished] = [{ state: "working" }, { state: "ready", finished: true }] as const;
  switch (type) {
    case "subagent.started":
    case "user.message":
    case "assistant.turn_start":
      return working;
    case "assistant.message":
      return listOf(data.toolRequests).length > 0 ? working : finished;
    // A hook may take long over the turn's end, and then send the model back to work.
    case "hook.start":
      return data.hookType === STOP_HOOK ? working : undefined;
    case "hook.end":
      return data.hookType === STOP_HOOK && fieldsOf(data.output).decision !== "block" ? finished : undefined;
    case "subagent.completed":
    case "subagent.failed":
      return finished;
    // A prompt that is interrupted before any answer is taken out of the file again, and only this tells of it.
    case "session.usage_checkpoint":
      return JSON.stringify(data.promptCacheBreakState ?? "").includes('"rewind"') ? { state: "ready" } : undefined;
    case "abort":
      return { state: "ready" };
    case "session.error": {
      const { message, status } = errorIn(data);
      const failure = turnFailureOf(message, at, { isLimit: status === 429 });
      return { ...finished, failure, detail: `API error: ${failure.message}` };
    }
    default:
      return undefined;
  }
}

function foldQuestions(digest: Digest, type: string, data: Fields, at: number): void {
  const request = fieldsOf(data.permissionRequest);
  const call = String(request.toolCallId ?? data.toolCallId);
  const { [call]: answered, ...others } = digest.questions ?? {};
  const isQuestion = type === "tool.execution_start" && data.toolName === QUESTION_TOOL;
  if (type === "permission.requested" || isQuestion) {
    const input = isQuestion ? fieldsOf(data.arguments) : request;
    const subject = input.question ?? input.message ?? input.fullCommandText ?? input.fileName ?? input.intention;
    digest.questions = { ...others, [call]: oneLine(stringOf(subject) ?? "Copilot CLI asks for permission") };
  } else if (answered && /^(permission\.completed|tool\.execution_complete)$/.test(type)) digest.questions = others;
  else return void (/^(abort|session\.(resume|shutdown|error))$/.test(type) && delete digest.questions);
  digest.turn = { state: "working", at };
}
