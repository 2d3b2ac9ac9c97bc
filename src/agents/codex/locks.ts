import { basename, join } from "node:path";
import { entriesOf, statOf } from "../../platform/files";
import { processes } from "../../platform/processes";
import type { OwnerRecord, OwnershipRecords } from "../agent";

const LOCK_FILE = /^\w[\w-]*\.lock$/;
/** The shared server of all of a home's terminals, as against one that an editor or app runs for itself. */
const DAEMON = / app-server .*(--managed-daemon|--listen[ =]unix:\/\/( |$))/;

/** The process that writes a session locks `thread-writer-locks/<id>.lock`. The file outlives a killed one; the lock does not. */
export const ownership: OwnershipRecords = {
  folder: (home) => join(home, "thread-writer-locks"),

  async owners(home, { state }) {
    const folder = this.folder(home, state);
    const paths = entriesOf(folder).flatMap(({ name }) => (LOCK_FILE.test(name) ? join(folder, name) : []));
    const holders = paths.length > 0 ? await processes.lockHolders(paths, "codex") : [];
    return Promise.all([...holders].map(([path, pid]) => ownerOf(home, path, pid)));
  },
};

async function ownerOf(home: string, lock: string, pid: number | undefined): Promise<OwnerRecord> {
  const sessionId = basename(lock, ".lock");
  const process = pid === undefined ? undefined : await processes.find(pid);
  const kind = kindOf(process?.command ?? "");
  return {
    sessionId,
    process,
    kind,
    since: statOf(lock)?.mtimeMs,
    // Subagents, and the reviewer of approvals, take their locks before they write anything. A terminal marks its own.
    mayBeInternal: !statOf(join(home, "tui-thread-reference-capabilities", sessionId)),
    // A server's folder is that of whoever started it.
    cwd: process && kind !== "background" ? await processes.folderOf(process.pid) : undefined,
    attachArguments: DAEMON.test(process?.command ?? "") ? ["resume", sessionId] : undefined,
  };
}

function kindOf(command: string): OwnerRecord["kind"] {
  // Options and their values may come before a subcommand, but a prompt's own words must not pass for one.
  const [, subcommand] =
    /codex[\w.-]*"?(?: -\S+(?: [^-\s]\S*)??)* (app-server|exec|e|review)(?: |$)/.exec(command) ?? [];
  if (subcommand === undefined) return "terminal";
  return subcommand === "app-server" ? "background" : "headless";
}
