import { sessionKey } from "../protocol/session";
import type { Catalog } from "../transcripts/catalog";
import type { LiveSession } from "./live-session";

/**
 * Some agents' subagents are live sessions of their own, and outlast the turn that started them.
 * The user sees the parent: it needs input if one of them does, and works until they are all done.
 */
export function passStatesToParents(live: Map<string, LiveSession>, catalog: Catalog): void {
  const parentOf = ({ agent, id }: LiveSession) => {
    const parentId = catalog.get(agent, id)?.parentId;
    return parentId === undefined ? undefined : live.get(sessionKey({ agent: agent.id, id: parentId }));
  };
  for (const subagent of live.values()) {
    const { state, detail } = subagent;
    const ancestors = new Set([subagent]);
    for (const session of ancestors) ancestors.add(parentOf(session) ?? session);
    for (const parent of [...ancestors].slice(1)) {
      // A screen that Handbell can read shows its subagents' questions too, and knows sooner that one was answered.
      if (state === "needs-input" && !parent.terminal && parent.state !== state)
        Object.assign(parent, { state, detail });
      else if (state !== "ready" && parent.state === "ready")
        Object.assign(parent, { state: "working", detail: "Its subagents are working", onlySubagentsWork: true });
    }
  }
}
