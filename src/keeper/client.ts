import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { startDetached } from "../platform/detached";
import { HandbellError } from "../platform/errors";
import { peekJson } from "../platform/files";
import type { StateFolder } from "../platform/state-folder";
import { Peer } from "../protocol/peer";
import type { KeeperBrief, KeeperNotices, KeeperRecord, KeeperRequests } from "./messages";

export type KeeperClient = Peer<KeeperRequests, KeeperNotices>;

export function newKeeperId(): string {
  return randomBytes(6).toString("hex");
}

export function keeperRecordPath(state: StateFolder, id: string): string {
  return state.file("keepers", `${id}.json`);
}

export function readKeeperRecord(state: StateFolder, id: string): KeeperRecord | undefined {
  return peekJson(keeperRecordPath(state, id)) as KeeperRecord | undefined;
}

export function removeKeeperFiles(state: StateFolder, id: string): void {
  rmSync(keeperRecordPath(state, id), { force: true });
  if (process.platform !== "win32") rmSync(state.socket(id), { force: true });
}

export function connectToKeeper(state: StateFolder, id: string): Promise<KeeperClient | undefined> {
  return Peer.connect(state.socket(id));
}

export async function startKeeper(state: StateFolder, brief: KeeperBrief): Promise<KeeperClient> {
  await startDetached(state, "handbell-keeper.js", JSON.stringify(brief));
  const client = await connectToKeeper(state, brief.id);
  if (!client) throw new HandbellError("failed", `The agent's keeper did not start. See ${state.file("keepers.log")}.`);
  return client;
}
