import { type Fields, stringOf } from "../platform/json";
import type { StateFolder } from "../platform/state-folder";
import type { LaunchSite } from "./site";

/** How a message wakes a session that waits for a prompt. A route never types, so it cannot answer a dialog or submit a draft. */
export type Inbox = Fetching | Posting;

interface Route {
  /** Whether a transcript record that holds a message's text shows that the conversation has it, and not just that it was queued. */
  isReceipt(record: Fields): boolean;
}

/** The process makes its `doorbellPath` and watches it. When that changes it calls the hook, whose output is the message. */
export interface Fetching extends Route {
  /** The session that a hook's payload fetches messages for, if that is what it does. */
  fetchesFor(payload: Fields): string | undefined;
}

/** The agent keeps a queue of its own for each session, which outlasts its process. */
export interface Posting extends Route {
  post(site: LaunchSite, sessionId: string, text: string): Promise<void>;
}

export const FETCH_EVENT = "fetch_messages";

/** `fetchesFor`, where it is Handbell's own code in the agent that fetches. */
export function fetchingSession({ event, sessionId }: Fields): string | undefined {
  return event === FETCH_EVENT ? stringOf(sessionId) : undefined;
}

/** That it is there, and no older than the process, is how Handbell knows that the route works. */
export function doorbellPath(state: StateFolder, agent: string, pid: number | string): string {
  return state.file("doorbells", `${agent}.${pid}`);
}
