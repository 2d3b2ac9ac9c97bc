import { Holds } from "../context/holds";
import { Rulebook } from "../context/rulebook";
import type { Environment } from "../platform/environment";
import { messageOf } from "../platform/errors";
import type { Log } from "../platform/log";
import type { StateFolder } from "../platform/state-folder";
import { type Config, DEFAULT_CONFIG, readConfig } from "../protocol/config";
import type { HubNotices, HubRequests } from "../protocol/messages";
import type { Peer } from "../protocol/peer";
import { Adoption } from "../sessions/adoption";
import { Driving } from "../sessions/driving";
import { Listing } from "../sessions/listing";
import { Marks } from "../sessions/marks";
import { Tracker } from "../sessions/tracker";
import { Windows } from "./windows";

/** One client, with what it said in its hello. */
export interface Caller {
  peer: Peer<HubRequests, HubNotices>;
  env: Environment;
  pid: number;
}

export type Services = ReturnType<typeof createServices>;

export function createServices(state: StateFolder, log: Log) {
  const tracker = new Tracker(state, log);
  const marks = new Marks(state);
  const listing = new Listing(tracker, marks);
  const adoption = new Adoption(state, tracker, listing);
  const driving = new Driving(tracker, listing);
  const rulebook = new Rulebook();
  const holds = new Holds(state, rulebook);
  const windows = new Windows();
  return { state, log, tracker, marks, listing, adoption, driving, rulebook, holds, windows };
}

/** For what only looks: broken settings must not hide sessions, but nothing is launched with them. */
export function configOrDefaults(state: StateFolder): { config: Config; problems: string[] } {
  try {
    return { config: readConfig(state), problems: [] };
  } catch (error) {
    return { config: DEFAULT_CONFIG, problems: [messageOf(error)] };
  }
}
