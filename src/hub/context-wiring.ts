import { findAgent } from "../agents";
import { Holds } from "../context/holds";
import { Rulebook } from "../context/rulebook";
import type { Roster } from "../context/writer";
import type { Log } from "../platform/log";
import type { StateFolder } from "../platform/state-folder";
import { oneLine } from "../platform/text";
import type { Config } from "../protocol/config";
import { sessionKey } from "../protocol/session";
import type { Listing } from "../sessions/listing";
import type { Tracker } from "../sessions/tracker";
import type { Tasks } from "../tasks/tasks";
import type { Windows } from "./windows";

const SWEEP_MS = 1000;
const TITLE_CHARACTERS = 60;

interface Neighbours {
  tracker: Tracker;
  listing: Listing;
  tasks: Tasks;
  windows: Windows;
}

export function createContext(state: StateFolder, neighbours: Neighbours, config: () => Config, log: Log) {
  const { tracker, listing, windows } = neighbours;
  const settings = () => config().context;
  const rulebook = new Rulebook(() => settings().formats);
  const hasWindow = () => windows.lastUsed !== undefined;
  const holds = new Holds({ state, rulebook, roster: rosterOf(neighbours), settings, hasWindow, log });
  listing.areHoldsPaused = (session) => holds.ledger.paused.has(session);
  holds.changes.on(() => windows.announce("writes"));
  // Writers are shown by their sessions' titles, which may come later.
  tracker.changes.on(() => (holds.upcoming.isEmpty && holds.collisions.isEmpty) || windows.announce("writes"));
  setInterval(() => holds.sweep(), SWEEP_MS).unref();
  return { rulebook, holds };
}

function rosterOf({ tracker, listing, tasks }: Neighbours): Roster {
  const taskOf = (session: string) =>
    tasks.runs
      .values()
      .map(({ bench }) => bench.record.task)
      .find(({ agent, sessionId }) => sessionKey({ agent, id: sessionId ?? "" }) === session);
  return {
    stateOf: (session) => (taskOf(session) ? "working" : tracker.live.get(session)?.state),
    nameOf(session) {
      const [, agentId = "", id = ""] = /^(.*?):(.*)$/s.exec(session) ?? [];
      const [agent, task] = [findAgent(agentId), taskOf(session)];
      if (!agent) return session;
      if (task) return `${agent.label} (task "${oneLine(task.description, TITLE_CHARACTERS)}")`;
      const { title, transcript } = listing.describe({ agent, id });
      return `${agent.label} (${transcript ? oneLine(title, TITLE_CHARACTERS) : `session ${oneLine(id.slice(0, 8))}`})`;
    },
  };
}
