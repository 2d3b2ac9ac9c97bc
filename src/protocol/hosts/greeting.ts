import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { unlessItFails } from "../../platform/errors";
import { makePrivateFolder, readText } from "../../platform/files";
import type { StateFolder } from "../../platform/state-folder";

/** It is raised only for a change that an earlier client could not work with. */
export const BRIDGE_PROTOCOL = 1;

export const PING_EVERY_MS = 12_000;

/** The bridge's first line. A login script may print lines of its own before it. */
export interface Greeting {
  bridge: number;
  version: string;
  machine: string;
  /** The user's home folder there. */
  home: string;
}

/** Tells one hub from all others, whatever the name by which it is reached. A cloned disk has the same file, and another name. */
export function machineIdOf(state: StateFolder): string {
  const path = state.file("machine-id");
  unlessItFails(() => {
    makePrivateFolder(state.path);
    writeFileSync(path, randomUUID(), { flag: "wx", mode: 0o600 });
  });
  return `${hostname()} ${readText(path) || state.path}`;
}
