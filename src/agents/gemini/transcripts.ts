import { createHash } from "node:crypto";
import { basename, dirname, join } from "node:path";
import { readText } from "../../platform/files";
import { type Fields, fieldsOf, listOf, numberOf, stringOf, timeOf } from "../../platform/json";
import { oneLine } from "../../platform/text";
import { readSettings } from "../connecting/settings-file";
import { jobTitleOf } from "../job-title";
import type { Folded, ModelResponse, TranscriptFormat, Turn } from "../transcript-format";
import { turnFailureOf } from "../turn-failure";
import { apiMessageIn, failureIn } from "./api-errors";
import { withoutTaskPreamble } from "./task-preamble";

interface Digest extends Folded<"id" | "isReopened" | "model" | "updatedAt" | "turn"> {
  projectHash?: string;
  isSubagent?: boolean;
  /** A fork begins with copies of older messages, whose tokens and turns are not its own. */
  startedAt?: number;
  forkOf?: string;
  summary?: string;
  firstPrompt?: string;
  /** A response is written again, under its id and time, whenever one of its tool calls moves on. */
  lastResponse?: { id: unknown; at?: number };
}

const CHATS = "chats";
const FORK_NOTICE = "Imported session from ";
export const NOT_A_PROMPT =
  /^(<(session_context|state_snapshot)>|This is the Gemini CLI\. We are setting up|Here is (the user's editor context|a summary of changes)|I ran the following shell command:)/;
/** Records that follow nearly every message, or repeat earlier ones. */
export const BULK = /^\{"\$patch"|^\{"\$set":\{"lastUpdated":"[^"]*"\}\}/;

/** A log to replay in `.jsonl`; before that, one object in `.json` with the header's fields and all the messages. */
export const transcripts: TranscriptFormat<Digest> = {
  version: 3,
  roots: (home) => [join(home, "tmp")],
  mayHoldTranscripts: (folder) => folder.length <= 1 || (folder[1] === CHATS && folder.length <= 3),
  isTranscript: ([, chats, ...rest]) =>
    chats === CHATS && /^(session-[^/]+|[^/]+\/[^/]+)\.jsonl?$/.test(rest.join("/")),
  isDocument: (path) => path.endsWith(".json"),
  begin: () => ({}),
  recordStart: '{"id":"',
  mayMatter: (line) => !BULK.test(line.toString("latin1", 0, 80)),

  fold(digest, record, count) {
    if (record.type) return foldMessage(digest, record, count);
    const facts = fieldsOf(record.$set ?? record);
    digest.id = stringOf(facts.sessionId) ?? digest.id;
    digest.projectHash ??= stringOf(facts.projectHash);
    digest.startedAt ??= timeOf(facts.startTime);
    digest.isSubagent ||= facts.kind === "subagent";
    digest.summary = oneLine(stringOf(facts.summary) ?? "") || digest.summary;
    for (const message of listOf(facts.messages)) foldMessage(digest, message, count);
    if (record.$set && facts.sessionId) digest.isReopened = true;
  },

  summarize(digest, path) {
    const { id, model, updatedAt, turn, isReopened, startedAt = 0 } = digest;
    // Resuming makes a second, empty file under the session's id, which must never stand for it.
    if (!id || !(digest.firstPrompt || updatedAt)) return undefined;
    const isNested = basename(dirname(path)) !== CHATS;
    if (digest.isSubagent && !isNested) return undefined;
    return {
      id,
      model,
      updatedAt,
      turn,
      isReopened,
      parentId: isNested ? basename(dirname(path)) : undefined,
      cwd: projectOf(join(path, isNested ? "../../.." : "../.."), digest.projectHash),
      // A subagent's summary is its answer.
      title: isNested ? digest.firstPrompt : (digest.summary ?? digest.firstPrompt),
      isCopy: path.endsWith(".json") || undefined,
      fork: digest.forkOf ? { of: digest.forkOf, at: startedAt } : undefined,
    };
  },
};

function foldMessage(digest: Digest, message: Fields, count?: (response: ModelResponse) => void): void {
  const at = timeOf(message.timestamp);
  const text = textOf(message.displayContent) || textOf(message.content);
  if (message.type === "gemini") {
    foldResponse(digest, message, text);
    const response = message.tokens ? responseIn(digest, message, at) : undefined;
    if (response) count?.(response);
  } else if (message.type === "user") {
    const prompt = promptIn(text);
    if (prompt === "" || NOT_A_PROMPT.test(prompt)) return;
    digest.firstPrompt ??= jobTitleOf(withoutTaskPreamble(prompt));
    noteActivity(digest, at);
    // Elsewhere, a user's message may start no turn: Gemini writes its own notes as such, and history again after compression.
    if (digest.isSubagent) noteTurn(digest, { state: "working" }, at);
  } else if (message.type === "error" && text.startsWith("[API Error")) {
    const error = apiMessageIn(text);
    const failure = turnFailureOf(error, at ?? 0, { isLimit: failureIn(text) === "rate-limit" });
    noteTurn(digest, { state: "ready", finished: true, detail: `API error: ${error}`, failure }, at);
  } else if (/^(Request cancelled|User cancelled the request|Agent execution stopped)/.test(text)) {
    noteTurn(digest, { state: "ready" }, at);
  } else if (text.startsWith(FORK_NOTICE)) {
    digest.forkOf ??= text.slice(FORK_NOTICE.length);
    noteActivity(digest, at);
  }
}

function foldResponse(digest: Digest, message: Fields, text: string): void {
  const calls = listOf(message.toolCalls);
  // Without these it is a filler that Gemini put in the model's mouth.
  if (!message.model && !message.tokens && calls.length === 0) return;
  const at = timeOf(message.timestamp);
  digest.model = stringOf(message.model) ?? digest.model;

  const changedAt = Math.max(at ?? 0, ...calls.map((call) => timeOf(call.timestamp) ?? 0)) || undefined;
  const isAnswer =
    calls.length === 0
      ? text !== ""
      : calls.some(({ name, status }) => name === "complete_task" && status === "success");
  const isCutShort = calls.some(({ status }) => status === "cancelled");
  noteActivity(digest, changedAt);
  noteTurn(digest, { state: isAnswer || isCutShort ? "ready" : "working", finished: isAnswer }, changedAt);
}

function responseIn(digest: Digest, { id, tokens }: Fields, at: number | undefined): ModelResponse | undefined {
  const { lastResponse, model } = digest;
  const isRepeat = lastResponse !== undefined && lastResponse.id === id;
  if (!isRepeat && at !== undefined && at < (lastResponse?.at ?? digest.startedAt ?? 0)) return undefined;
  digest.lastResponse = isRepeat ? lastResponse : { id, at };
  const amount = (field: string) => numberOf(fieldsOf(tokens)[field]) ?? 0;
  const [output, cacheRead] = [amount("output") + amount("thoughts"), amount("cached")];
  // Cached tokens are part of the input.
  const request = amount("total") ? amount("total") - output : amount("input") + amount("tool");
  const counts = { input: Math.max(0, request - cacheRead), output, cacheRead, cacheWrite: 0 };
  const { at: time = digest.updatedAt ?? 0 } = digest.lastResponse;
  return { id: `${digest.projectHash} ${id} ${time}`, at: time, model, ...counts };
}

function noteActivity(digest: Digest, at: number | undefined): void {
  digest.isReopened = undefined;
  if (at !== undefined) digest.updatedAt = Math.max(at, digest.updatedAt ?? 0);
}

function noteTurn(digest: Digest, turn: Omit<Turn, "at">, at: number | undefined): void {
  if (at !== undefined && at >= (digest.turn?.at ?? digest.startedAt ?? 0)) digest.turn = { ...turn, at };
}

/** Without what hooks put before it, and the files that Gemini put after it. */
export function promptIn(text: string): string {
  const typed = text.replace(/^<hook_context>.*?<\/hook_context>\s*/s, "");
  return typed.split("\n--- Content from referenced files ---", 1)[0] ?? "";
}

export function textOf(content: unknown): string {
  if (typeof content === "string") return content.trim();
  const parts = Array.isArray(content) ? content : [content];
  const texts = parts.map((part) => (typeof part === "string" ? part : stringOf(fieldsOf(part).text)));
  return texts.join("").trim();
}

const markerIn = (store: string) => readText(join(store, ".project_root"))?.trim();

/** The folder in which a session began. */
export function markedProjectOf(transcript: string): string | undefined {
  return markerIn(join(transcript, "..", ".."));
}

/**
 * The project whose sessions lie in `store`, a folder of `tmp`. Transcripts record only a hash of its path, and older
 * versions left no marker, so theirs is sought among the folders that Gemini knows.
 */
function projectOf(store: string, projectHash: string | undefined): string | undefined {
  const marked = markerIn(store);
  if (marked) return marked;
  const home = join(store, "..", "..");
  const stores = fieldsOf(readSettings(join(home, "projects.json")).projects);
  return Object.keys({ ...readSettings(join(home, "trustedFolders.json")), ...stores }).find(
    (folder) => stores[folder] === basename(store) || createHash("sha256").update(folder).digest("hex") === projectHash,
  );
}
