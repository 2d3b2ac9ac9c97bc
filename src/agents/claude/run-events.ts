import { type Fields, fieldsOf, listOf, numberOf, stringOf } from "../../platform/json";
import type { ProviderFailure } from "../../protocol/task";
import { failureOfStatus, type RunEvent, type RunReader } from "../headless";
import { callOf } from "./tools";
import { textsOf, tokensIn } from "./transcripts";

const API_ERRORS: Record<string, ProviderFailure> = {
  authentication_failed: "auth",
  billing_error: "auth",
  model_not_found: "missing-model",
  rate_limit: "rate-limit",
  overloaded: "overload",
  server_error: "overload",
};

/** Reads `claude -p --output-format stream-json`. */
export function readRun(): RunReader {
  /** Every block of a response repeats its usage. */
  const responses = new Map<string, number>();
  let tokens = 0;
  let apiError: ProviderFailure | undefined;
  let wasInterrupted = false;
  /** The kind of each job that runs in the background, by its id. */
  const jobs = new Map<unknown, unknown>();

  const followJobs = (record: Fields): RunEvent[] => {
    if (record.subtype === "task_started") jobs.set(record.task_id, record.task_type);
    if (record.subtype === "task_notification") jobs.delete(record.task_id);
    return system(record);
  };

  const waitsFor = () => {
    if (jobs.size === 0) return undefined;
    return jobs.values().every((kind) => kind === "local_bash") ? "commands" : "helpers";
  };

  const assistant = (record: Fields): RunEvent[] => {
    const message = fieldsOf(record.message);
    apiError = API_ERRORS[String(record.error)];
    if (message.model === "<synthetic>") return [];
    tokens += tokensIn(message.usage) - (responses.get(String(message.id)) ?? 0);
    responses.set(String(message.id), tokensIn(message.usage));
    const blocks = listOf(message.content).flatMap((block): RunEvent[] => {
      if (block.type === "tool_use")
        return [{ type: "call", id: String(block.id), call: callOf(String(block.name), block.input) }];
      return typeof block.text === "string" && !record.parent_tool_use_id ? [{ type: "said", text: block.text }] : [];
    });
    return [...blocks, { type: "usage", tokens }];
  };

  const result = (record: Fields): RunEvent[] => {
    wasInterrupted = record.subtype === "error_during_execution";
    const denials = listOf(record.permission_denials).map(
      (denial): RunEvent => ({
        type: "denied",
        id: String(denial.tool_use_id),
        call: callOf(String(denial.tool_name), denial.tool_input),
      }),
    );
    const usage: RunEvent = {
      type: "usage",
      tokens: Math.max(tokens, tokensIn(record.usage)),
      costUsd: numberOf(record.total_cost_usd),
      costIsCumulative: true,
    };
    const text = stringOf(record.result) ?? (Array.isArray(record.errors) ? record.errors.join("\n") : "");
    if (!record.is_error) return [...denials, usage, { type: "completed", response: text, waitsFor: waitsFor() }];
    const status = numberOf(record.api_error_status);
    const isOffline = status === undefined && /\b(connect|connection|timed out)\b/i.test(text);
    const failure = failureOfStatus(status) ?? (isOffline ? "network" : apiError) ?? "other";
    return [...denials, usage, { type: "failed", failure, message: text || String(record.subtype) }];
  };

  const readers: Record<string, (record: Fields) => RunEvent[]> = { system: followJobs, assistant, user, result };
  return {
    record: (record) => readers[String(record.type)]?.(record) ?? [],
    // After SIGINT Claude reports an error and yet exits with 0.
    end: ({ code }) => (wasInterrupted && code === 0 ? [{ type: "killed" }] : []),
  };
}

function system(record: Fields): RunEvent[] {
  if (record.subtype === "init")
    return [{ type: "session", sessionId: stringOf(record.session_id), model: stringOf(record.model) }];
  if (record.subtype !== "api_retry") return [];
  const status = numberOf(record.error_status);
  const failure = status === undefined ? "network" : failureOfStatus(status);
  const message =
    status === undefined ? "The API cannot be reached" : `API error ${status} (${stringOf(record.error) ?? "unknown"})`;
  return failure ? [{ type: "retrying", failure, message }] : [];
}

function user(record: Fields): RunEvent[] {
  return listOf(fieldsOf(record.message).content)
    .filter((block) => block.type === "tool_result")
    .map(({ tool_use_id, content, is_error }) => ({
      type: "result",
      id: String(tool_use_id),
      text: textsOf(content).join("\n"),
      isError: is_error === true,
    }));
}
