import { fieldsOf, parseRecord, stringOf } from "../../platform/json";
import type { Tool, ToolCall } from "../../protocol/policy";
import { patchCalls } from "../apply-patch";
import { delegationCall, SERVER } from "../own-tools";

export const PATCH_TOOL = "apply_patch";
export const QUESTION_TOOL = "ask_user";
export const SHELL_TOOLS = ["bash", "powershell"];

/** `view` also lists folders, so `ls` has no tool of its own. */
export const TOOL_NAMES: Partial<Record<Tool, string[]>> = {
  read: ["view"],
  grep: ["grep", "rg"],
  find: ["glob"],
  edit: ["edit"],
  write: ["create"],
  bash: SHELL_TOOLS,
  web: ["web_fetch", "web_search"],
};

/** These only follow or end a command that was let through. */
export const SHELL_COMPANIONS = SHELL_TOOLS.flatMap((shell) =>
  ["read", "stop", "list"].map((verb) => `${verb}_${shell}`),
);

export const isOwnTool = (name: string) => name.startsWith(`${SERVER}-`);

/** A patch's text stands alone or in `input`, by the model's provider. */
export function patchTextIn(input: unknown): string {
  const fields = fieldsOf(typeof input === "string" ? parseRecord(input) : input);
  return stringOf(fields.input ?? fields.patch ?? input) ?? "";
}

/** One for each path that it names. */
export function callsOf(name: string, toolInput: unknown, cwd = ""): ToolCall[] {
  if (name === PATCH_TOOL) return patchCalls({ text: patchTextIn(toolInput), cwd });
  const input = fieldsOf(typeof toolInput === "string" ? parseRecord(toolInput) : toolInput);
  if (isOwnTool(name)) return [delegationCall(input)];
  const tool = toolOf(name);
  if (tool === "mcp" || tool === "other") return [{ tool, subject: name }];
  if (tool !== "grep" && tool !== "find")
    return [{ tool, subject: stringOf(input.path ?? input.command ?? input.url ?? input.query) }];
  const paths = [input.paths ?? [], input.path ?? []].flat();
  return (paths.length > 0 ? paths : ["."]).map((path) => ({ tool, subject: stringOf(path) }));
}

/** Only a server's tools, which are `SERVER-TOOL`, have a hyphen. */
export function toolOf(name: string): Tool {
  const known = Object.entries(TOOL_NAMES).find(([, names]) => names.includes(name))?.[0] as Tool | undefined;
  return known ?? (name === PATCH_TOOL ? "edit" : name.includes("-") ? "mcp" : "other");
}
