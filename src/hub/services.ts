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
import { Permissions } from "../sessions/permissions";
import { Reader } from "../sessions/reading/reader";
import { Search } from "../sessions/search/search";
import { Tracker } from "../sessions/tracker";
import { Worktrees } from "../sessions/worktrees/worktrees";
import { Authority, type Delegator } from "../tasks/authority";
import { FollowUps } from "../tasks/follow-ups";
import { Grants } from "../tasks/grants";
import { Launcher } from "../tasks/launcher";
import { Letters } from "../tasks/letters";
import { Outbox } from "../tasks/outbox";
import { Routes } from "../tasks/routes";
import { Subagents } from "../tasks/subagents";
import { Tasks } from "../tasks/tasks";
import { createContext } from "./context-wiring";
import { Questions } from "./questions";
import { SearchSources } from "./search-sources";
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
  const windows = new Windows();
  const questions = new Questions(windows);
  const tasks = new Tasks(state, adoption, () => configOrDefaults(state).config, log);
  const { rulebook, holds } = createContext(
    state,
    { tracker, listing, tasks, windows },
    () => configOrDefaults(state).config,
    log,
  );
  const reader = new Reader(state, log);
  const search = new Search(reader, new SearchSources(tracker, listing, tasks), log);
  const subagents = new Subagents(state);
  const grants = new Grants(state, (question) => questions.ask(question));
  const authority = new Authority(tasks, tracker, listing, grants);
  const permissions = new Permissions(tracker);
  const worktrees = new Worktrees(state);
  const launcher = new Launcher(state, { worktrees, tasks, subagents, authority, tracker, adoption });
  const outbox = new Outbox(new Letters(state, log), new Routes(state), tracker, log);
  const followUps = new FollowUps(state, tasks, outbox, tracker, authority);
  const driving = new Driving(tracker, listing, followUps);
  return {
    ...{ state, log, tracker, marks, listing, adoption, driving, rulebook, holds, windows },
    ...{ permissions, worktrees },
    ...{ reader, search },
    ...{ questions, tasks, subagents, grants, authority, launcher, outbox, followUps },
  };
}

/** A window is a person even if the editor was opened from an agent's shell. */
export async function delegatorOf({ windows, authority }: Services, caller: Caller): Promise<Delegator> {
  return windows.has(caller.peer) ? { kind: "person", env: caller.env } : authority.identify(caller);
}

/** For what only looks: broken settings must not hide sessions, but nothing is launched with them. */
export function configOrDefaults(state: StateFolder): { config: Config; problems: string[] } {
  try {
    return { config: readConfig(state), problems: [] };
  } catch (error) {
    return { config: DEFAULT_CONFIG, problems: [messageOf(error)] };
  }
}
