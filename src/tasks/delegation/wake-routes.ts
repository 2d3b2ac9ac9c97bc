import { rmSync, writeFileSync } from "node:fs";
import { doorbellPath, type Inbox } from "../../agents/inbox";
import { launchSite } from "../../agents/launch";
import { ownEnvironment } from "../../platform/environment";
import { entriesOf, makePrivateFolder, statOf } from "../../platform/files";
import { parseRecord } from "../../platform/json";
import { readLines, withFile } from "../../platform/lines";
import { processes, runningSince, START_TIME_SLACK_MS } from "../../platform/processes";
import type { StateFolder } from "../../platform/state-folder";
import type { LiveSession } from "../../sessions/live-session";

/** The ways into live sessions. */
export class WakeRoutes {
  constructor(private readonly state: StateFolder) {
    makePrivateFolder(state.file("doorbells"));
  }

  /** Unknown counts as no. A headless run ends when its turn does, so there is nothing to wake. */
  canWake(live: LiveSession | undefined): boolean {
    const inbox = live?.agent.inbox;
    if (!live || !inbox || live.owner.kind === "headless" || live.owner.kind === "task") return false;
    if ("post" in inbox) return true;
    const madeAt = statOf(this.doorbellOf(live))?.mtimeMs;
    return madeAt !== undefined && madeAt >= (live.record?.process?.startedAt ?? live.startedAt) - START_TIME_SLACK_MS;
  }

  ring(live: LiveSession): void {
    writeFileSync(this.doorbellOf(live), `${Date.now()}\n`);
  }

  async post(live: LiveSession, text: string): Promise<void> {
    const { agent, id, home, owner } = live;
    const env = live.terminal?.env ?? (await processes.environmentOf(owner.pid ?? 0)) ?? ownEnvironment();
    if (agent.inbox && "post" in agent.inbox)
      await agent.inbox.post(await launchSite(agent, { state: this.state, env, home }), id, text);
  }

  async removeStaleDoorbells(): Promise<void> {
    for (const { name } of entriesOf(this.state.file("doorbells"))) {
      const path = this.state.file("doorbells", name);
      if (!(await runningSince(Number(name.split(".").at(-1)), statOf(path)?.mtimeMs ?? 0)))
        rmSync(path, { force: true });
    }
  }

  private doorbellOf({ agent, owner }: LiveSession): string {
    return doorbellPath(this.state, agent.id, owner.pid ?? 0);
  }
}

/** Which of these messages the transcript shows to have arrived after `start`, and how far it has now been read. */
export async function receiptsIn(inbox: Inbox, path: string, start: number, ids: string[]) {
  const arrived = new Set<string>();
  const end = statOf(path)?.size ?? 0;
  if (end === start || end === 0) return { arrived, offset: start };
  const note = (line: Buffer) => {
    const named = ids.filter((id) => line.includes(id));
    if (named.length > 0 && inbox.isReceipt(parseRecord(line) ?? {})) for (const id of named) arrived.add(id);
  };
  const { offset } = await withFile(path, (file) => readLines(file, { start: end < start ? 0 : start, end }, note));
  return { arrived, offset };
}
