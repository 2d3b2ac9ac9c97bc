import { existsSync } from "node:fs";
import { join } from "node:path";
import { foldersUpFrom, isInside } from "../../platform/files";
import type { ContextDialect } from "../context-hooks";
import { isTakenInBy, namesPaths } from "../own-rules";
import { isAtLeast } from "../program-version";
import { versionRunning } from "./registry";

const READS_AGENTS_MD = "2.1.277";

/** Claude loads what lies in its folder or above it at the start, and the rest once a tool has touched a file in its scope. */
export const loadsItself: ContextDialect["loadsItself"] = (rule, { folder, occasion, payload }) => {
  const isAbove = isInside(rule.base, folder);
  if (rule.format === "claude")
    return occasion !== "start" || (isAbove && rule.general === true && !namesPaths(rule.source));
  if (rule.format !== "agentsMd" || !(isAbove || occasion === "read")) return false;
  // It falls back on AGENTS.md only in a project that has no CLAUDE.md.
  const hasOwn = (at: string) => ["CLAUDE.md", "CLAUDE.local.md"].some((name) => existsSync(join(at, name)));
  const isInProject = existsSync(join(folder, ".claude", "CLAUDE.md")) || foldersUpFrom(folder).some(hasOwn);
  return (
    isTakenInBy("CLAUDE.md", rule) ||
    (!(isInProject || hasOwn(rule.base)) && isAtLeast({ version: versionRunning(payload) }, READS_AGENTS_MD))
  );
};
