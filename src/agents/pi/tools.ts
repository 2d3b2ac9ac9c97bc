import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { unlessItFails } from "../../platform/errors";
import { fieldsOf, stringOf } from "../../platform/json";
import type { Tool, ToolCall } from "../../protocol/policy";

/** These are Handbell's names for them too. */
export const FILE_TOOLS = ["read", "grep", "find", "ls", "edit", "write"] as const satisfies Tool[];
export const SHELL_TOOLS = ["bash", "powershell"];

/** A path in it is absolute, or from the session's folder. */
export function callOf(name: string, toolInput: unknown): ToolCall {
  const input = fieldsOf(toolInput);
  const fileTool = FILE_TOOLS.find((tool) => tool === name);
  if (fileTool) return { tool: fileTool, subject: plainPath(stringOf(input.path) ?? ".") };
  if (name === "bash") return { tool: "bash", subject: stringOf(input.command) };
  // Patterns are for a POSIX shell, so they say nothing of a PowerShell line.
  if (name === "powershell") return { tool: "bash" };
  return { tool: name.startsWith("mcp__") ? "mcp" : "other", subject: name };
}

/** pi's tools accept several spellings of one path. */
function plainPath(path: string): string {
  let plain = path.replace(/[\u00a0\u2000-\u200a\u202f\u205f\u3000]/g, " ").replace(/^@/, "");
  if (process.platform === "win32") {
    if (!plain.includes("\\")) plain = plain.replace(/^\/(?:mnt\/|cygdrive\/)?([a-z])(?:\/|$)/i, "$1:/");
    plain = plain.replace(/^~\\/, "~/");
  }
  if (/^~(\/|$)/.test(plain)) return join(homedir(), plain.slice(1));
  // pi's tool fails on a malformed URL in the same way.
  return plain.startsWith("file://") ? (unlessItFails(() => fileURLToPath(plain)) ?? plain) : plain;
}

/** Handbell's tools go by it where another extension has one of their names. */
export const SPARE_PREFIX = "handbell_";
