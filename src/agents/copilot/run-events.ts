import { type Fields, fieldsOf, listOf, stringOf } from "../../platform/json";
import type { ToolCall } from "../../protocol/policy";
import type { ProviderFailure } from "../../protocol/task";
import { failureOfStatus, type Permissions, type RunEvent, type RunReader } from "../headless";
import { hasRunHooks, needsGate } from "./gate";
import { errorIn, resultIn } from "./records";
import { callsOf, toolOf } from "./tools";

const UNREACHABLE = /\bconnect(ion)?\b|\bE(CONN\w+|NOTFOUND|TIMEDOUT|AI_AGAIN)\b|error sending request|timed out/i;
const NO_HOOKS =
  "Copilot CLI ran no hooks, so it cannot enforce this task's policy. Look for disableAllHooks in its settings.";

/** Reads `copilot --output-format json`. */
export function readRun(permissions: Permissions, scratch: string): RunReader {
  const calls = new Map<string, ToolCall>();
  let response = "";
  let lastFailure: ProviderFailure | undefined;
  let hasFailed = false;
  let helpers = 0;
  let hasLeftCommand = false;
  const countHelpers = (change: number) => (): RunEvent[] => {
    helpers += change;
    return [];
  };

  const readers: Record<string, (data: Fields, isOwn: boolean) => RunEvent[]> = {
    "subagent.started": countHelpers(1),
    "subagent.completed": countHelpers(-1),
    "subagent.failed": countHelpers(-1),

    "assistant.turn_start"() {
      if (hasFailed || !needsGate(permissions) || hasRunHooks(scratch)) return [];
      hasFailed = true;
      return [{ type: "failed", failure: "other", message: NO_HOOKS, mustStop: true }];
    },

    "assistant.message"({ content, model, toolRequests }, isOwn) {
      const text = stringOf(content) ?? "";
      const events: RunEvent[] = [text ? { type: "said", text } : { type: "recovered" }];
      lastFailure = undefined;
      if (!isOwn || hasFailed) return events;
      response = text;
      const waitsFor = helpers > 0 ? "helpers" : hasLeftCommand ? "commands" : undefined;
      const isAnswer = listOf(toolRequests).length === 0;
      const answered: RunEvent[] = isAnswer ? [{ type: "completed", response, waitsFor }] : [];
      return [{ type: "session", model: stringOf(model) }, ...events, ...answered];
    },

    "tool.execution_start"({ toolCallId, toolName, arguments: input }) {
      const [id, name] = [String(toolCallId), String(toolName)];
      const [call = { tool: toolOf(name) }] = callsOf(name, input);
      calls.set(id, call);
      return [{ type: "call", id, call }];
    },

    "tool.execution_complete"(data) {
      const id = String(data.toolCallId);
      const [call, result] = [calls.get(id), resultIn(data)];
      calls.delete(id);
      // It reports no exit of a command that goes on in the background.
      hasLeftCommand ||= call?.tool === "bash" && !result.isError && !/ exit code \d+>$/.test(result.text);
      // The gate tells of its own denials, and Handbell's other hooks deny nothing for good.
      const isRefused = fieldsOf(data.error).code === "denied" && !result.text.startsWith("Denied by preToolUse hook");
      return [{ type: "result", id, ...result }, ...(call && isRefused ? [{ type: "denied", id, call } as const] : [])];
    },

    "model.call_failure"(data) {
      const { message, status } = errorIn(data);
      lastFailure = status ? failureOfStatus(status) : "network";
      return lastFailure ? [{ type: "retrying", failure: lastFailure, message }] : [];
    },

    "session.error"(data, isOwn) {
      if (!isOwn || hasFailed) return [];
      const { message, status } = errorIn(data);
      const byWords = data.errorType === "authentication" ? "auth" : UNREACHABLE.test(message) ? "network" : "other";
      hasFailed = true;
      return [
        { type: "failed", failure: status ? (failureOfStatus(status) ?? "other") : (lastFailure ?? byWords), message },
      ];
    },
  };

  return {
    record({ type, data, agentId, exitCode }) {
      if (type === "result") return exitCode === 0 && !hasFailed ? [{ type: "completed", response }] : [];
      return Object.hasOwn(readers, String(type)) ? (readers[String(type)]?.(fieldsOf(data), !agentId) ?? []) : [];
    },
  };
}
