import { type Fields, fieldsOf, numberOf, stringOf } from "../../platform/json";
import type { ToolCall } from "../../protocol/policy";
import type { FailureKind } from "../../protocol/task";
import type { RunEvent, RunReader } from "../headless";
import { apiMessageIn, failureIn } from "./api-errors";
import { POLICY_FILE_PREFIX } from "./policy-files";
import { PATH_ADVICE } from "./policy-rules";
import { callOf } from "./tools";

const EXIT = { notSignedIn: 41, untrustedFolder: 55 };
const BROKEN_POLICY = new RegExp(`Policy file error in ${POLICY_FILE_PREFIX}`);
/** Gemini warns of these and then reports success. */
const CUT_SHORT = /^(Loop detected|Maximum session turns|Agent execution blocked)/;

const failed = (failure: FailureKind, message: string) => ({ type: "failed", failure, message }) as const;

/** Reads `gemini --output-format stream-json`. Retries, and the status behind an error, are only on stderr. */
export function readRun(): RunReader {
  const calls = new Map<string, ToolCall>();
  /** What the model has said since its last tool call, since the result holds no text. */
  let words = "";
  let isRetrying = false;
  let hasNoPolicy = false;
  let warning = "";
  let error: string | undefined;
  let apiReport = "";

  const finishSaying = (): RunEvent[] => {
    const text = words;
    words = "";
    return text ? [{ type: "said", text }] : [];
  };

  const readers: Record<string, (record: Fields) => RunEvent[]> = {
    init: ({ session_id, model }) => [{ type: "session", sessionId: stringOf(session_id), model: stringOf(model) }],

    message({ role, content }) {
      if (role !== "assistant") return [];
      words += stringOf(content) ?? "";
      const events: RunEvent[] = isRetrying ? [{ type: "recovered" }] : [];
      isRetrying = false;
      return events;
    },

    tool_use({ tool_id, tool_name, parameters }) {
      const call = callOf(String(tool_name), parameters);
      calls.set(String(tool_id), call);
      return [...finishSaying(), { type: "call", id: String(tool_id), call }];
    },

    tool_result(record) {
      const id = String(record.tool_id);
      const [call, fault, said] = [calls.get(id), fieldsOf(record.error), finishSaying()];
      calls.delete(id);
      const text = stringOf(fault.message) ?? stringOf(record.output) ?? "";
      const denials: RunEvent[] = call && isRefusal(fault, call) ? [{ type: "denied", id, call }] : [];
      return [...said, { type: "result", id, text, isError: record.status === "error" }, ...denials];
    },

    error({ message }) {
      warning = stringOf(message) ?? warning;
      return [];
    },

    result(record) {
      const [fault, response] = [fieldsOf(record.error), words];
      const events: RunEvent[] = [
        ...finishSaying(),
        { type: "usage", tokens: numberOf(fieldsOf(record.stats).total_tokens) },
      ];
      if (hasNoPolicy) return events;
      if (fault.type === "FatalCancellationError") return [...events, { type: "killed" }];
      if (record.status === "success" && !CUT_SHORT.test(warning)) return [...events, { type: "completed", response }];
      error = stringOf(fault.message) ?? (warning || "Gemini CLI gave no reason.");
      return events;
    },
  };

  return {
    record: (record) => readers[String(record.type)]?.(record) ?? [],

    stderr(line) {
      if (line.startsWith("Error when talking to Gemini API")) apiReport = line;
      else if (/^ {2}(status|code): \d{3},?$/.test(line) && !failureIn(apiReport)) apiReport += line;
      if (BROKEN_POLICY.test(line) && !hasNoPolicy) {
        hasNoPolicy = true;
        return [{ ...failed("other", "This version of Gemini CLI rejected the task's policy."), mustStop: true }];
      }
      if (!/^Attempt \d+ failed/.test(line)) return [];
      isRetrying = true;
      // Only a quota error comes with a time to wait.
      const failure = failureIn(line) ?? (line.includes("Retrying after") ? "rate-limit" : "network");
      return [{ type: "retrying", failure, message: apiMessageIn(line.replace(/^.*backoff\.\.\. +(?=\S)/, "")) }];
    },

    end({ code }) {
      if (code === EXIT.untrustedFolder)
        return [failed("other", 'Gemini CLI does not trust this folder. Run "gemini" there once, and trust it.')];
      if (code === EXIT.notSignedIn)
        return [failed("auth", error ?? 'Gemini CLI is not signed in. Run "gemini" once, and sign in.')];
      if (error === undefined) return [];
      const failure = error.startsWith("[API Error") ? failureIn(`${apiReport}\n${error}`) : undefined;
      return [failed(failure ?? "other", apiMessageIn(error))];
    },
  };
}

/** A tool that is not allowed is not offered either. A path that was only spelled wrong is no denial: the model can mend it. */
function isRefusal({ type, message }: Fields, { tool }: ToolCall): boolean {
  if (type === "tool_not_registered") return tool !== "other" && tool !== "mcp";
  return type === "policy_violation" && !String(message).includes(PATH_ADVICE);
}
