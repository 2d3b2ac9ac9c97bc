import { existsSync } from "node:fs";
import { join } from "node:path";
import { isInside, readText, realPath, statOf } from "../platform/files";
import type { RuleSource } from "./context-hooks";

const MAX_INSTRUCTION_BYTES = 1024 * 1024;
const SCOPED = /^\s*---\r?\n(?:(?!---).*\r?\n)*?paths\s*:/;

/** Whether a file of `.claude/rules` says which paths it is for, even if those are all. */
export function namesPaths(source: string): boolean {
  return SCOPED.test(readText(source) ?? "");
}

/** Whether it is an `AGENTS.md` in `folder` or above it, with no `AGENTS.override.md` to take its place. */
export function isAgentsMdAbove({ format, base }: RuleSource, folder: string): boolean {
  return format === "agentsMd" && isInside(base, folder) && !existsSync(join(base, "AGENTS.override.md"));
}

/** Whether the agent's own instruction file, beside an `AGENTS.md`, is a link to it or imports it. */
export function isTakenInBy(name: string, { source, base }: RuleSource): boolean {
  const own = realPath(join(base, name));
  if (own === realPath(source)) return true;
  const stats = statOf(own);
  if (!stats?.isFile() || stats.size > MAX_INSTRUCTION_BYTES || !isInside(base, own)) return false;
  return /(^|\s)@(\.\/)?AGENTS\.md(\s|$)/.test(readText(own) ?? "");
}
