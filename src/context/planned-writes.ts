import { existsSync } from "node:fs";
import type { Write } from "../agents/context-hooks";
import { realPath } from "../platform/files";
import type { Action, ContextEntry } from "../protocol/context";
import type { Rulebook } from "./rules/rulebook";

export type PlannedWrite = Write & { action: Action; context: ContextEntry[] };

/** Each write by its real path, with what is to be known before it is made. */
export function planWrites(writes: Write[], rulebook: Rulebook, root: string): PlannedWrite[] {
  return writes.map((write) => {
    const path = realPath(write.path);
    const action = existsSync(path) ? "edit" : "create";
    const context = rulebook.contextOf(path, root, { on: action, when: "before" });
    return { ...write, path, action, context: context.filter(({ general }) => !general) };
  });
}

export function hasRule(context: ContextEntry[]): boolean {
  return context.some(({ kind }) => kind === "rule");
}
