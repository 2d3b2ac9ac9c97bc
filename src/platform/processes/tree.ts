import { LAUNCH_VARIABLE } from "../environment";
import { unlessItFails } from "../errors";
import { poll } from "../scheduling";
import { isRunning, lineageOf, type ProcessIdentity, type ProcessInfo, processes } from "./index";

const GRACE_MS = 3000;
/** An agent may have started the hub by running our CLI; the hub and its keepers are not that agent's to take along. */
const OWN_PROGRAMS = /handbell-(hub|keeper)\.js"?$/;

export interface Tree {
  /** The agent, if it may still run. */
  root?: ProcessIdentity;
  /** Finds the processes that were orphaned and so are no longer below the root. */
  launchId: string;
  /** Pids that serve other sessions. They are left alone, with their ancestors below the root and all below those. */
  spare?: number[];
  /** The root is killed and not asked; what it started is still asked. */
  abruptly?: boolean;
}

/** Ends an agent and all that it started: the agent is asked first, so that it can save and tidy up. */
export async function endTree(tree: Tree): Promise<void> {
  let members = await membersOf(tree);
  const root = members.find(({ pid }) => pid === tree.root?.pid);
  if (root) await signalAndWait([root], tree.abruptly ? "SIGKILL" : "SIGTERM");
  for (const signal of ["SIGTERM", "SIGKILL", "SIGKILL"] as const) {
    members = await membersOf(tree, members);
    if (members.length === 0) return;
    await signalAndWait(members, signal);
  }
}

async function membersOf({ root, launchId, spare = [] }: Tree, earlier: ProcessIdentity[] = []) {
  const all = await processes.list(true);
  const marked = new Set(await processes.startedWith(`${LAUNCH_VARIABLE}=${launchId}`));
  const identified = new Set([...earlier, ...(root ? [root] : [])].map(({ pid, start }) => `${pid} ${start}`));
  const children = Map.groupBy(all, ({ parentPid }) => parentPid);
  const withDescendants = (seeds: ProcessInfo[]) => {
    const found = new Set(seeds);
    for (const member of found) {
      for (const child of children.get(member.pid) ?? []) {
        // Windows keeps a dead parent's pid, which a younger process may have by now.
        if (child.startedAt >= member.startedAt - 1000 && !OWN_PROGRAMS.test(child.command)) found.add(child);
      }
    }
    return [...found];
  };
  const members = withDescendants(all.filter(({ pid, start }) => marked.has(pid) || identified.has(`${pid} ${start}`)));
  const needed = new Set((await Promise.all(spare.map(lineageOf))).flat().map(({ pid }) => pid));
  const spared = new Set(withDescendants(members.filter(({ pid }) => needed.has(pid) && pid !== root?.pid)));
  return members.filter((member) => !spared.has(member));
}

async function signalAndWait(members: ProcessInfo[], signal: NodeJS.Signals): Promise<void> {
  // One may have ended by itself.
  for (const { pid } of members) unlessItFails(() => process.kill(pid, signal));
  await poll(async () => !(await Promise.all(members.map(isRunning))).includes(true), GRACE_MS);
}
