import { basename, join, sep } from "node:path";
import { peekJson } from "../../platform/files";
import { type Fields, fieldsOf, listOf, numberOf, stringOf, timeOf } from "../../platform/json";
import { oneLine } from "../../platform/text";
import type { Folded, TranscriptFormat } from "../agent";
import { jobTitleOf } from "../job-title";
import { turnFailureOf } from "../turn-failure";

interface Digest extends Folded<"cwd" | "branch" | "model" | "updatedAt" | "turn" | "costUsd" | "continuedIn"> {
  customTitle?: string;
  aiTitle?: string;
  summary?: string;
  firstPrompt?: string;
  lastPrompt?: string;
  firstCommand?: string;
  tokens: number;
  /** Every block of a response repeats its usage, so the latest responses are kept to count each once. */
  recentResponses: [id: string, tokens: number][];
}

const RECENT_RESPONSES = 4;
const USAGE_FIELDS = ["input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
export const NOT_A_PROMPT =
  /^(<(command-|local-command-|bash-|task-notification)|\[Request interrupted by user|Caveat: The messages below)/;
export const INJECTED_BLOCK = /^\s*<(system-reminder|ide_\w+)>/;
/** Records that make up most of a file's bytes and tell nothing. */
const BULK = /^\{"type":"(api-request|file-history)|"attachment":\{"type"/;

export const transcripts: TranscriptFormat<Digest> = {
  version: 3,
  roots: (home) => [join(home, "projects")],
  mayHoldTranscripts: (folder) =>
    folder.length <= 2 ? folder[1] !== "memory" : folder[2] === "subagents" && folder.length <= 5,
  isTranscript: (file) => (file.length === 2 ? /^(?!agent-).+\.jsonl$/ : /^agent-.+\.jsonl$/).test(file.at(-1) ?? ""),
  begin: () => ({ tokens: 0, recentResponses: [] }),
  mayMatter: (line, digest) => !digest.cwd || !BULK.test(line.toString("latin1", 0, 120)),

  fold(digest, record) {
    digest.cwd ??= stringOf(record.cwd);
    digest.branch = stringOf(record.gitBranch) ?? digest.branch;
    const titleOf = (value: unknown) => oneLine(stringOf(value) ?? "") || undefined;
    if (record.type === "user") foldUser(digest, record);
    if (record.type === "assistant") foldAssistant(digest, record);
    if (record.type === "custom-title") digest.customTitle = titleOf(record.customTitle);
    if (record.type === "ai-title") digest.aiTitle = titleOf(record.aiTitle) ?? digest.aiTitle;
    if (record.type === "summary") digest.summary = titleOf(record.summary) ?? digest.summary;
    if (record.type === "last-prompt")
      digest.lastPrompt = jobTitleOf(stringOf(record.lastPrompt) ?? "") ?? digest.lastPrompt;
    if (record.type === "continued-in") digest.continuedIn = stringOf(record.continuedInSessionId);
    if (record.type === "cost-state") digest.costUsd = numberOf(record.totalCostUSD) ?? digest.costUsd;
  },

  summarize(digest, path) {
    const { cwd, branch, model, updatedAt, turn, costUsd } = digest;
    const facts = { cwd, branch, model, updatedAt, turn, costUsd, tokens: digest.tokens || undefined };
    const name = basename(path, ".jsonl");
    if (name.startsWith("agent-")) {
      const folders = path.split(sep);
      const meta = fieldsOf(peekJson(path.replace(/\.jsonl$/, ".meta.json")));
      const parentId = folders[folders.lastIndexOf("subagents") - 1];
      return { ...facts, id: name, parentId, title: stringOf(meta.description) ?? digest.firstPrompt };
    }
    const { customTitle, aiTitle, summary, firstPrompt, lastPrompt, firstCommand } = digest;
    const title = customTitle ?? aiTitle ?? summary ?? firstPrompt ?? lastPrompt ?? firstCommand;
    return cwd || title || updatedAt ? { ...facts, id: name, title, continuedIn: digest.continuedIn } : undefined;
  },
};

function foldUser(digest: Digest, record: Fields): void {
  const at = timeOf(record.timestamp);
  if (record.isMeta || record.isCompactSummary) return;
  digest.updatedAt = at ?? digest.updatedAt;
  // Someone has resumed the original, which from here on is a conversation of its own.
  digest.continuedIn = undefined;
  const texts = textsOf(fieldsOf(record.message).content).filter((text) => !INJECTED_BLOCK.test(text));
  const text = texts.join(" ").trimStart();
  const isPrompt = !NOT_A_PROMPT.test(text);
  if (at !== undefined) digest.turn = { state: isPrompt ? "working" : "ready", at };
  if (isPrompt && (fieldsOf(record.origin).kind ?? "human") === "human") {
    digest.firstPrompt ??= jobTitleOf(text.slice(0, 4000).replace(/<\/?pasted_content[^>]*>/g, ""));
  }
  const [, command, args = ""] =
    /<command-name>(.*?)<\/command-name>(?:.*<command-args>(.*?)<)?/s.exec(text.slice(0, 1000)) ?? [];
  if (command && command !== "/clear") digest.firstCommand ??= oneLine(`${command} ${args}`);
}

function foldAssistant(digest: Digest, record: Fields): void {
  const message = fieldsOf(record.message);
  const at = timeOf(record.timestamp);
  const isOwnWords = message.model !== "<synthetic>";
  if (isOwnWords) digest.model = stringOf(message.model) ?? digest.model;
  if (at !== undefined && (isOwnWords || record.isApiErrorMessage)) {
    const goesOn = !record.isApiErrorMessage && (!message.stop_reason || message.stop_reason === "tool_use");
    const error = record.isApiErrorMessage ? (stringOf(listOf(message.content)[0]?.text) ?? "API error") : undefined;
    const limit = {
      isLimit: record.error === "rate_limit",
      resetsAtSeconds: numberOf(fieldsOf(record.quotaLimits).resetsAt),
    };
    const ending = error && { detail: oneLine(error), failure: turnFailureOf(error, at, limit) };
    digest.updatedAt = at;
    digest.turn = goesOn ? { state: "working", at } : { state: "ready", at, finished: true, ...ending };
  }

  const tokens = tokensIn(message.usage);
  const id = stringOf(message.id) ?? String(record.uuid);
  const counted = digest.recentResponses.find(([seen]) => seen === id);
  digest.tokens += tokens - (counted?.[1] ?? 0);
  const others = digest.recentResponses.filter((entry) => entry !== counted);
  digest.recentResponses = others.concat([[id, tokens]]).slice(-RECENT_RESPONSES);
}

export function blocksOf(content: unknown): Fields[] {
  return typeof content === "string" ? [{ text: content }] : listOf(content);
}

export function textsOf(content: unknown): string[] {
  return blocksOf(content).flatMap((block) => stringOf(block.text) ?? []);
}

export function tokensIn(usage: unknown): number {
  return USAGE_FIELDS.reduce((sum, field) => sum + (numberOf(fieldsOf(usage)[field]) ?? 0), 0);
}
