import { findAgent } from "../agents";
import type { SessionDirectory } from "../context/writer";
import { oneLine } from "../platform/text";
import { parseSessionKey, sessionKey } from "../protocol/session";
import type { Task } from "../protocol/task";
import type { Listing } from "../sessions/listing";
import type { Asker } from "../sessions/questions/queue";
import type { Tracker } from "../sessions/tracker";
import type { TaskRecords } from "../tasks/records";

const TITLE_CHARACTERS = 60;

/** Sessions and tasks as the rules know them: by a key, with a name and a state. */
export function directoryOfSessions(tracker: Tracker, listing: Listing, tasks: TaskRecords): SessionDirectory {
  const taskOf = (session: string) =>
    tasks.running.find(({ agent, sessionId }) => sessionKey({ agent, id: sessionId ?? "" }) === session);
  const nameOf = (session: string) => {
    const { agent: agentId, id } = parseSessionKey(session);
    const [agent, task] = [findAgent(agentId), taskOf(session)];
    if (!agent) return session;
    if (task) return askerForTask(task).asker;
    const { title, transcript } = listing.describe({ agent, id });
    return `${agent.label} (${transcript ? oneLine(title, TITLE_CHARACTERS) : `session ${oneLine(id.slice(0, 8))}`})`;
  };
  return {
    nameOf,
    stateOf: (session) => (taskOf(session) ? "working" : tracker.live.get(session)?.state),
    startOf: (session) =>
      Date.parse(taskOf(session)?.startedAt ?? "") || tracker.live.get(session)?.startedAt || undefined,
    askerOf(key) {
      // One of an agent's own helpers asks through its session.
      const { agent, id } = parseSessionKey(key);
      const session = { agent, id: tracker.catalog.withKey(key)?.parentId ?? id };
      const [top, task] = [sessionKey(session), taskOf(sessionKey(session))];
      const cwd = tracker.catalog.withKey(top)?.cwd ?? tracker.live.get(top)?.cwd ?? "";
      return task ? askerForTask(task) : { asker: nameOf(top), session, cwd };
    },
  };
}

export function askerForTask({ id, agent, description, madeIn, cwd }: Task): Asker {
  const asker = `${findAgent(agent)?.label ?? agent} (task "${oneLine(description, TITLE_CHARACTERS)}")`;
  return { asker, task: id, cwd: madeIn ?? cwd };
}
