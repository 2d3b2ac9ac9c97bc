import { stripVTControlCharacters } from "node:util";
import { type Fields, fieldsOf, numberOf, stringOf } from "../../platform/json";
import type { ToolCall } from "../../protocol/policy";
import type { ProviderFailure } from "../../protocol/task";
import { failureOfStatus, type Outcome, type RunEvent, type RunReader } from "../headless";
import { delegationCall } from "../own-tools";
import { BLOCKED_ENTRY, modelOf, SESSION_ENTRY, textOf, tokensIn } from "./messages";
import { OWN_TASK_TOOLS } from "./tool-choice";
import { callOf } from "./tools";

/** pi passes on each provider's own words, which begin with the HTTP status only for some. */
const STATUS = /^(?:[\w ]*error\W*)?([45]\d\d)\b|"(?:code|status)": ?([45]\d\d)\b/i;
const FAILURES: [RegExp, ProviderFailure][] = [
  [/\bapi.?key\b|unauthori[sz]ed|authentication|\/login\b|credit balance|billing/i, "auth"],
  [/unknown provider|\bmodel\b.*\b(not found|does not exist|not supported)/i, "missing-model"],
  [/rate.?limit|usage limit|too many requests|quota|throttl/i, "rate-limit"],
  [/overloaded|unavailable|server error/i, "overload"],
  [/connection|network|fetch failed|socket|timed? ?out|\bterminated\b|\bE(CONN|NOTFOUND|AI_AGAIN)/i, "network"],
];
/** What pi says, as an error and in no record, when it cannot even ask a model. */
const REFUSAL = /^(Model ".*" not found\.|Unknown provider|No models available|No API key)/;

/** Reads `pi --mode json`, whose exit code is 0 even after an API error. An in-process job writes the same records. */
export function readRun(): RunReader {
  const calls = new Map<string, ToolCall>();
  const blocked = new Set<unknown>();
  const used = { tokens: 0, costUsd: 0 };
  let lastAnswer: Fields | undefined;
  let isRetrying = false;

  const count = (usage: unknown): RunEvent[] => {
    if (!usage) return [];
    used.tokens += tokensIn(fieldsOf(usage));
    used.costUsd += numberOf(fieldsOf(fieldsOf(usage).cost).total) ?? 0;
    return [{ type: "usage", ...used }];
  };

  const readers: Record<string, (record: Fields) => RunEvent[]> = {
    session: ({ id }) => [{ type: "session", sessionId: stringOf(id) }],
    entry_appended({ entry }) {
      const { customType, data, usage } = fieldsOf(entry);
      if (customType === SESSION_ENTRY) return [{ type: "session", transcript: stringOf(fieldsOf(data).transcript) }];
      if (customType === BLOCKED_ENTRY) blocked.add(fieldsOf(data).toolCallId);
      return count(usage);
    },
    // A retry that has got through may stream for long, and must not be given up on meanwhile.
    message_start({ message }) {
      const { role, stopReason } = fieldsOf(message);
      if (!isRetrying || role !== "assistant" || stopReason === "error") return [];
      isRetrying = false;
      return [{ type: "recovered" }];
    },
    message_end(record) {
      const message = fieldsOf(record.message);
      if (message.role !== "assistant") return count(message.usage);
      const isFirst = !lastAnswer;
      lastAnswer = message;
      const text = message.stopReason === "error" ? "" : textOf(message);
      return [
        ...(isFirst ? [{ type: "session", model: modelOf(message) } as const] : []),
        ...(text ? [{ type: "said", text } as const] : []),
        ...count(message.usage),
      ];
    },
    tool_execution_start({ toolCallId, toolName, args }) {
      const [id, name] = [String(toolCallId), String(toolName)];
      const call = OWN_TASK_TOOLS.includes(name) ? delegationCall(args) : callOf(name, args);
      calls.set(id, call);
      return [{ type: "call", id, call }];
    },
    tool_execution_end({ toolCallId, result, isError }) {
      const id = String(toolCallId);
      const call = calls.get(id);
      calls.delete(id);
      const ended: RunEvent = { type: "result", id, text: textOf(fieldsOf(result)), isError: isError === true };
      return call && blocked.delete(id) ? [ended, { type: "denied", id, call }] : [ended];
    },
    compaction_end: ({ result }) => count(fieldsOf(result).usage),
    auto_retry_start({ errorMessage }) {
      const message = String(errorMessage);
      isRetrying = true;
      return [{ type: "retrying", failure: failureOf(message) ?? "overload", message }];
    },
    agent_settled: () => (lastAnswer ? [outcomeOf(lastAnswer)] : []),
    thrown(record) {
      const message = String(record.message);
      return [REFUSAL.test(message) ? failed(message) : { type: "failed", failure: "other", message }];
    },
  };

  return {
    record: (record) => (Object.hasOwn(readers, String(record.type)) && readers[String(record.type)]?.(record)) || [],
    stderr(line) {
      const text = stripVTControlCharacters(line).replace(/^Error: /, "");
      return REFUSAL.test(text) ? [failed(text)] : [];
    },
    // An older pi has no agent_settled.
    end: ({ code }) => (code === 0 && lastAnswer ? [outcomeOf(lastAnswer)] : []),
  };
}

function outcomeOf(answer: Fields): Outcome {
  switch (answer.stopReason) {
    case "error":
      return failed(stringOf(answer.errorMessage) ?? "The request failed.");
    case "aborted":
      return { type: "failed", failure: "other", message: "One of pi's extensions ended the turn." };
    case "length":
      return { type: "failed", failure: "other", message: "The answer was cut off at the model's output limit." };
    default:
      return { type: "completed", response: textOf(answer) };
  }
}

function failed(message: string): Outcome {
  return { type: "failed", failure: failureOf(message) ?? "other", message };
}

function failureOf(message: string): ProviderFailure | undefined {
  const [, leading, inBody] = STATUS.exec(message) ?? [];
  return failureOfStatus(Number(leading ?? inBody)) ?? FAILURES.find(([pattern]) => pattern.test(message))?.[1];
}
