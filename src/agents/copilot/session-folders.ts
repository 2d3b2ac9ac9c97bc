import { join } from "node:path";
import { parse } from "yaml";
import { unlessItFails } from "../../platform/errors";
import { readText } from "../../platform/files";
import { type Fields, fieldsOf } from "../../platform/json";

export const EVENTS_FILE = "events.jsonl";

/** It holds a folder for each session, named by its id. */
export const sessionsFolderIn = (home: string) => join(home, "session-state");

export const transcriptPathOf = (home: string, id: string) => join(sessionsFolderIn(home), id, EVENTS_FILE);

/** A session's `cwd`, `branch` and `name`. Copilot writes these from the launch on, and its events from the first prompt. */
export function workspaceIn(sessionFolder: string): Fields {
  return fieldsOf(unlessItFails(() => parse(readText(join(sessionFolder, "workspace.yaml")) ?? "")));
}
