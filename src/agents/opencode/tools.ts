import { resolve } from "node:path";
import { fieldsOf, stringOf } from "../../platform/json";
import type { Tool, ToolCall } from "../../protocol/policy";
import { type Patch, patchCalls } from "../apply-patch";
import { delegationCall, SERVER } from "../own-tools";

export const PATCH_TOOL = "apply_patch";
/** What OpenCode runs in place of a tool that it has not offered. Its input names that tool. */
export const INVALID_TOOL = "invalid";

const TOOLS: Record<string, Tool> = {
  read: "read",
  grep: "grep",
  glob: "find",
  list: "ls",
  edit: "edit",
  [PATCH_TOOL]: "edit",
  write: "write",
  bash: "bash",
  webfetch: "web",
  websearch: "web",
};

export const isOwnTool = (name: string) => name.startsWith(`${SERVER}_`);

/** A server's tools are `SERVER_TOOL`. */
export function toolOf(name: string): Tool {
  return (Object.hasOwn(TOOLS, name) && TOOLS[name]) || (name.includes("_") ? "mcp" : "other");
}

export function patchIn(input: unknown, cwd: string): Patch {
  return { text: stringOf(fieldsOf(input).patchText) ?? "", cwd };
}

/** One for each path that it names. */
export function callsOf(name: string, toolInput: unknown, cwd: string): ToolCall[] {
  const [tool, input] = [toolOf(name), fieldsOf(toolInput)];
  if (name === PATCH_TOOL) return patchCalls(patchIn(input, cwd));
  if (isOwnTool(name)) return [delegationCall(input)];
  if (tool === "mcp" || tool === "other") return [{ tool, subject: name }];
  if (tool === "bash") return [{ tool, subject: stringOf(input.command) }];
  if (tool === "web") return [{ tool, subject: stringOf(input.url ?? input.query) }];
  const isSearch = tool === "grep" || tool === "find" || tool === "ls";
  return [{ tool, subject: resolve(cwd, stringOf(isSearch ? input.path : input.filePath) ?? ".") }];
}
