import { fieldsOf, stringOf } from "../../platform/json";
import type { Tool, ToolCall, ToolRule } from "../../protocol/policy";
import { delegationCall } from "../own-tools";

/** Claude lists folders with Glob, so `ls` has no tool of its own. */
export const TOOL_NAMES: Partial<Record<Tool, string[]>> = {
  read: ["Read"],
  grep: ["Grep"],
  find: ["Glob"],
  edit: ["Edit", "MultiEdit", "NotebookEdit"],
  write: ["Write"],
  bash: ["Bash", "PowerShell", "Monitor"],
  web: ["WebFetch", "WebSearch"],
};

export const OWN_SERVER = "mcp__plugin_handbell_handbell";

function toolOf(name: string): Tool {
  const known = Object.entries(TOOL_NAMES).find(([, names]) => names.includes(name))?.[0] as Tool | undefined;
  return known ?? (name.startsWith("mcp__") ? "mcp" : "other");
}

export function callOf(name: string, toolInput: unknown): ToolCall {
  const tool = toolOf(name);
  const input = fieldsOf(toolInput);
  if (name.startsWith(`${OWN_SERVER}__`)) return delegationCall(input);
  if (tool === "mcp" || tool === "other") return { tool, subject: name };
  if (tool === "grep" || tool === "find") return { tool, subject: stringOf(input.path) ?? "." };
  return {
    tool,
    subject: stringOf(input.file_path ?? input.notebook_path ?? input.command ?? input.url ?? input.query),
  };
}

/** A name as Claude's own definitions write it: `Read`, `Bash(git diff:*)`, `mcp__server`. */
export function toolNamed(spelling: string): Omit<ToolRule, "decision">[] | undefined {
  const [, name = "", argument] = /^([\w*-]+)(?:\((.*)\))?$/.exec(spelling) ?? [];
  const tool = toolOf(name);
  if (tool === "mcp") return [name, `${name}__*`].map((pattern) => ({ tool, pattern }));
  if (name === "Task" || name === "Agent") return [{ tool, pattern: "Agent" }];
  const domain = tool === "web" ? /^domain:(.+)/.exec(argument ?? "")?.[1] : undefined;
  if (domain)
    return ["http", "https"].flatMap((scheme) =>
      ["", "/*"].map((rest) => ({ tool, pattern: `${scheme}://${domain}${rest}` })),
    );
  return tool === "other" ? undefined : [{ tool, pattern: argument?.replace(/:\*$/, " *") }];
}
