import { type Fields, fieldsOf, numberOf, stringOf } from "../../platform/json";
import type { ToolCall } from "../../protocol/policy";
import { totalTokensOf } from "../../protocol/usage";
import { failureOfStatus, type RunEvent, type RunReader } from "../headless";
import { errorIn, goesOnAfter, tokensIn } from "./messages";
import { callsOf, INVALID_TOOL, toolOf } from "./tools";

const REFUSED = /^The user (rejected permission|has specified a rule)/;
const UNREACHABLE = /\bconnect(ion)?\b|\bE(CONN\w+|NOTFOUND|TIMEDOUT|AI_AGAIN)\b|timed out/i;
const NO_PLUGIN = "OpenCode did not load Handbell's plugin, so it cannot enforce this task's policy. Its log says why.";

/** Reads `opencode run --format json`, and the lines that the task's plugin adds. */
export function readRun(): RunReader {
  const calls = new Map<string, ToolCall>();
  const used = { tokens: 0, costUsd: 0 };
  let texts: string[] = [];
  let hasPlugin = false;
  let hasFailed = false;
  let hasAnswered = false;

  const readers: Record<string, (line: Fields, part: Fields) => RunEvent[]> = {
    handbell_session({ sessionID, model, transcript }) {
      hasPlugin = true;
      return [
        { type: "session", sessionId: stringOf(sessionID), model: stringOf(model), transcript: stringOf(transcript) },
      ];
    },

    handbell_call({ callID, tool, input, cwd }) {
      const [call = { tool: toolOf(String(tool)) }] = callsOf(String(tool), input, String(cwd));
      calls.set(String(callID), call);
      return [{ type: "call", id: String(callID), call }];
    },

    handbell_retry({ message, status }) {
      const failure = status ? (failureOfStatus(numberOf(status)) ?? "overload") : "network";
      return [{ type: "retrying", failure, message: String(message) }];
    },

    step_start() {
      texts = [];
      hasFailed = !hasPlugin;
      if (!hasPlugin) return [{ type: "failed", failure: "other", message: NO_PLUGIN, mustStop: true }];
      // The plugin may have told of this response's first call already.
      return calls.size > 0 ? [] : [{ type: "recovered" }];
    },

    text(_, { text }) {
      texts.push(String(text));
      return stringOf(text) ? [{ type: "said", text: String(text) }] : [];
    },

    tool_use(_, { callID, tool, state }) {
      const { status, input, output, error } = fieldsOf(state);
      const [id, text, isInvalid] = [String(callID), stringOf(error ?? output) ?? "", tool === INVALID_TOOL];
      const known = calls.get(id);
      const call = known ?? { tool: toolOf(String(isInvalid ? fieldsOf(input).tool : tool)) };
      calls.delete(id);
      return [
        ...(known ? [] : [{ type: "call", id, call } as const]),
        { type: "result", id, text, isError: status === "error" || isInvalid },
        ...(status === "error" && REFUSED.test(text) ? [{ type: "denied", id, call } as const] : []),
      ];
    },

    step_finish(_, { reason, tokens, cost }) {
      used.tokens += totalTokensOf(tokensIn(tokens));
      used.costUsd += numberOf(cost) ?? 0;
      hasAnswered = !goesOnAfter(reason);
      return [{ type: "usage", tokens: used.tokens, costUsd: used.costUsd || undefined }];
    },

    error({ error }) {
      const { message, status } = errorIn(error);
      const { name } = fieldsOf(error);
      const byWords =
        name === "ProviderAuthError"
          ? "auth"
          : /^Model not found/.test(message)
            ? "missing-model"
            : UNREACHABLE.test(message)
              ? "network"
              : "other";
      if (hasFailed) return [];
      hasFailed = true;
      return [{ type: "failed", failure: status ? (failureOfStatus(status) ?? "other") : byWords, message }];
    },
  };

  return {
    record: (line) =>
      Object.hasOwn(readers, String(line.type)) ? (readers[String(line.type)]?.(line, fieldsOf(line.part)) ?? []) : [],
    // It has no closing line, and after an answer it may yet compact the conversation and go on.
    end: ({ code }) =>
      code === 0 && hasAnswered && !hasFailed ? [{ type: "completed", response: texts.join("\n\n") }] : [],
  };
}
