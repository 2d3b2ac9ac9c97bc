import { type Fields, fieldsOf, listOf, numberOf, stringOf } from "../../platform/json";
import type { ToolCall } from "../../protocol/policy";
import type { ProviderFailure } from "../../protocol/task";
import { failureOfStatus, type Permissions, type RunEvent, type RunReader } from "../headless";
import { delegationCall, SERVER } from "../own-tools";
import { errorText } from "../turn-failure";
import { readsByShell } from "./confinement";
import { textsOf } from "./transcripts";

/** For failures that Codex words itself, with no status. */
const FAILURES: [words: RegExp, failure: ProviderFailure][] = [
  [/missing environment variable|access token|(log|sign) in again|not logged in/i, "auth"],
  [/model_not_found|model.* (does not exist|is not supported when using)/i, "missing-model"],
  [/usage limit|rate limit|quota exceeded|out of credits/i, "rate-limit"],
  [/high demand|at capacity|overloaded/i, "overload"],
  [/waiting for network|connection failed|stream disconnected|error sending request|request timed out/i, "network"],
];
const SANDBOX_DENIAL = /Read-only file system|Operation not permitted/;
/** Refusals by the user's own settings, of which the events tell nothing. */
const REFUSED_PATCH = /^\S+ ERROR codex\S+ .*(error=patch rejected: |file change approval is not supported)/;
const REFUSED_COMMAND = /^\S+ ERROR codex\S+ error=(approval policy is |exec_command failed: .*` rejected: )/;

/** Reads `codex exec --json`. */
export function readRun(permissions: Permissions): RunReader {
  const started = new Set<string>();
  let response = "";
  let isInTurn = false;
  let isFailing = false;

  const itemEvents = (item: Fields, isDone: boolean): RunEvent[] => {
    if (item.type === "agent_message" && isDone) {
      response = stringOf(item.text) ?? "";
      return [{ type: "said", text: response }];
    }
    return callsOf(item).flatMap((made, index): RunEvent[] => {
      const id = `${item.id}.${index}`;
      const call = made.tool === "bash" && readsByShell(permissions) ? { ...made, tool: "read" as const } : made;
      const opening: RunEvent[] = started.has(id) ? [] : [{ type: "call", id, call }];
      started.add(id);
      if (!isDone) return opening;
      const isError = item.status === "failed" || item.status === "declined";
      const text = outputOf(item);
      // A command that was refused approval has no exit code.
      const wasRefused = made.tool === "bash" && isError && (item.exit_code === null || SANDBOX_DENIAL.test(text));
      const denial: RunEvent[] = wasRefused ? [{ type: "denied", id, call: made }] : [];
      return [...opening, { type: "result", id, text, isError }, ...denial];
    });
  };

  return {
    record(record) {
      isFailing = record.type === "error" && !isRetry(record);
      switch (record.type) {
        case "thread.started":
          isInTurn = true;
          return [{ type: "session", sessionId: stringOf(record.thread_id) }];
        case "item.started":
        case "item.completed":
          return itemEvents(fieldsOf(record.item), record.type === "item.completed");
        case "error": {
          const message = String(record.message).replace(/^Reconnecting\.\.\. \d+\/\d+ \((.*)\)$/s, "$1");
          return isRetry(record) ? [{ type: "retrying", failure: failureOf(message) ?? "network", message }] : [];
        }
        case "turn.completed": {
          isInTurn = false;
          const usage = fieldsOf(record.usage);
          const tokens = (numberOf(usage.input_tokens) ?? 0) + (numberOf(usage.output_tokens) ?? 0);
          return [
            { type: "usage", tokens, tokensAreCumulative: true },
            { type: "completed", response },
          ];
        }
        case "turn.failed": {
          isInTurn = false;
          const message = stringOf(fieldsOf(record.error).message) ?? "The turn failed.";
          return [{ type: "failed", failure: failureOf(message) ?? "other", message: errorText(message) }];
        }
        default:
          return [];
      }
    },

    stderr(line) {
      const tool = REFUSED_PATCH.test(line) ? "edit" : REFUSED_COMMAND.test(line) ? "bash" : undefined;
      return tool ? [{ type: "denied", id: "", call: { tool } }] : [];
    },

    // Codex catches SIGTERM and SIGINT, and exits with 1 in the middle of the turn.
    end: ({ code }) => (code === 1 && isInTurn && !isFailing ? [{ type: "killed" }] : []),
  };
}

function isRetry({ message }: Fields): boolean {
  return String(message).startsWith("Reconnecting...");
}

function failureOf(message: string): ProviderFailure | undefined {
  const status = /^(?:unexpected status|exceeded retry limit, last status:) (\d{3})/.exec(message)?.[1];
  return failureOfStatus(Number(status)) ?? FAILURES.find(([words]) => words.test(message))?.[1];
}

function callsOf(item: Fields): ToolCall[] {
  switch (item.type) {
    case "command_execution":
      return [{ tool: "bash", subject: commandIn(String(item.command)) }];
    case "file_change":
      return listOf(item.changes).map(({ path, kind }) => ({
        tool: kind === "add" ? "write" : "edit",
        subject: stringOf(path),
      }));
    case "mcp_tool_call":
      if (item.server === SERVER) return [delegationCall(item.arguments)];
      return [{ tool: "mcp", subject: `mcp__${item.server}__${item.tool}` }];
    case "web_search":
      return [{ tool: "web", subject: stringOf(item.query) }];
    case "collab_tool_call":
      return [{ tool: "other", subject: stringOf(item.tool) }];
    default:
      return [];
  }
}

/** The command as the model wrote it: Codex shows it as one quoted word, after the shell that runs it. */
function commandIn(line: string): string {
  const word = /^(?:\S+|'[^']*'|"[^"]*")(?: -NoProfile)? (?:-l?c|-Command|\/c) (.*)$/s.exec(line)?.[1];
  const unquoted = (_: string, single?: string, double?: string) =>
    single ?? double?.replace(/\\([$`"\\])/g, "$1") ?? "";
  return word?.replace(/'([^']*)'|"((?:[^"\\]|\\.)*)"/gs, unquoted) ?? line;
}

function outputOf(item: Fields): string {
  return stringOf(item.aggregated_output ?? fieldsOf(item.error).message) ?? textsOf(fieldsOf(item.result)).join("\n");
}
