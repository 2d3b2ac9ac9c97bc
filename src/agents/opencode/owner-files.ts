// OpenCode records no owners, so Handbell's plugins do. They outlive upgrades: only add to these files.
import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ownEnvironment } from "../../platform/environment";
import { unlessItFails } from "../../platform/errors";
import type { StateFolder } from "../../platform/state-folder";
import { despiteReaders } from "../../platform/windows/contention";
import type { LiveState } from "../../protocol/session";
import { homeIn } from "./folders";

/** From the plugin in OpenCode's server, which does the work. */
export interface Work {
  /** The sessions that it has been prompted in, the latest last. */
  sessions: { id: string; state: LiveState; detail?: string; since: number }[];
}

/** From the plugin in its terminal interface, which may be another process. */
export interface Display {
  /** No id on the screen for a new conversation. */
  shown: { id?: string; since: number; isFirst: boolean };
}

export type OwnerFile = Partial<Work & Display> & { home: string; cwd: string };

export const ownersFolderIn = (state: StateFolder) => state.file("owners", "opencode");

export const SCREEN = "screen";

export const ownerFilePath = (state: StateFolder, name: string) =>
  join(ownersFolderIn(state), `${process.pid}.${name}.json`);

/** Gives the function that writes one plugin's file, or removes it. */
export function ownerFileWriter(state: StateFolder, name: string, cwd: string): (content?: Work | Display) => void {
  const path = ownerFilePath(state, name);
  const home = homeIn(ownEnvironment());
  // Not recursively, so that a Handbell that was deleted stays so.
  for (const folder of [state.file("owners"), ownersFolderIn(state)]) unlessItFails(() => mkdirSync(folder, 0o700));
  return (content) => {
    try {
      if (!content) return rmSync(path, { force: true });
      writeFileSync(`${path}.new`, JSON.stringify({ ...content, home, cwd } satisfies OwnerFile), { mode: 0o600 });
      despiteReaders(() => renameSync(`${path}.new`, path));
    } catch {
      // With no file the process's sessions are unknown, and with an old one some might pass for idle.
      unlessItFails(() => rmSync(path));
    }
  };
}
