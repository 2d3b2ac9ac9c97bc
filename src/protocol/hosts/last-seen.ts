import { rmSync } from "node:fs";
import { unlessItFails } from "../../platform/errors";
import { peekJson, writeJson } from "../../platform/files";
import { fieldsOf, listOf, stringOf, timeOf } from "../../platform/json";
import type { StateFolder } from "../../platform/state-folder";
import { localTime } from "../../platform/text";
import type { Session } from "../session";

const MAX_KEPT_SESSIONS = 200;

/** What a host listed when it was last reached. */
export interface Sighting {
  at: string;
  version?: string;
  sessions: Session[];
}

const pathOf = (state: StateFolder, host: string) => state.file("hosts", `${encodeURIComponent(host)}.json`);

export function lastSighting(state: StateFolder, host: string): Sighting | undefined {
  const { at, version, sessions } = fieldsOf(peekJson(pathOf(state, host)));
  const whole = listOf(sessions).filter(
    (row) =>
      timeOf(row.updatedAt) && [row.id, row.agent, row.title, row.cwd].every((field) => typeof field === "string"),
  );
  return timeOf(at)
    ? { at: String(at), version: stringOf(version), sessions: whole as unknown as Session[] }
    : undefined;
}

/** It is only a cache, so a full disk is no failure. */
export function noteSighting(state: StateFolder, host: string, { at, version, sessions }: Sighting): void {
  const kept = sessions.slice(0, MAX_KEPT_SESSIONS).map(lastingFactsOf);
  unlessItFails(() => writeJson(pathOf(state, host), { format: 1, at, version, sessions: kept }));
}

export function forgetSighting(state: StateFolder, host: string): void {
  rmSync(pathOf(state, host), { force: true });
}

/** Nothing is known of what it does now, so it is neither free nor ready. */
export function outOfReach(session: Session, host: string, lastSeenAt: string): Session {
  const detail = `${host} is out of reach, and was last seen at ${localTime(lastSeenAt).slice(0, -3)}`;
  return { ...lastingFactsOf(session), state: "unknown", host, lastSeenAt, detail };
}

function lastingFactsOf({
  id,
  agent,
  title,
  cwd,
  updatedAt,
  branch,
  model,
  transcript,
  pinned,
  archived,
}: Session): Session {
  return { id, agent, title, cwd, updatedAt, branch, model, transcript, pinned, archived, state: "unknown" };
}
