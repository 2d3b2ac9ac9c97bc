import { findAgent } from "../agents";
import type { SessionDirectory } from "../context/writer";
import { oneLine } from "../platform/text";
import { parseSessionKey, sessionKey } from "../protocol/session";
import type { Listing } from "../sessions/listing";
import type { Tracker } from "../sessions/tracker";
import type { TaskRecords } from "../tasks/records";

const TITLE_CHARACTERS = 60;

/** Sessions and tasks as the rules know them: by a key, with a name and a state. */
export function directoryOfSessions(tracker: Tracker, listing: Listing, tasks: TaskRecords): SessionDirectory {
  const taskOf = (session: string) =>
    tasks.running.find(({ agent, sessionId }) => sessionKey({ agent, id: sessionId ?? "" }) === session);
  return {
    stateOf: (session) => (taskOf(session) ? "working" : tracker.live.get(session)?.state),
    nameOf(session) {
      const { agent: agentId, id } = parseSessionKey(session);
      const [agent, task] = [findAgent(agentId), taskOf(session)];
      if (!agent) return session;
      if (task) return `${agent.label} (task "${oneLine(task.description, TITLE_CHARACTERS)}")`;
      const { title, transcript } = listing.describe({ agent, id });
      return `${agent.label} (${transcript ? oneLine(title, TITLE_CHARACTERS) : `session ${oneLine(id.slice(0, 8))}`})`;
    },
  };
}
