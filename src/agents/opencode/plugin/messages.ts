import { peekJson } from "../../../platform/files";
import { fetchMessages, listenToDoorbell } from "../../connecting/inside-agent";
import { type OwnerFile, ownerFilePath, SCREEN } from "../owner-files";
import type { Line } from "./line";

/** Wakes the session that a person has open with its messages. Gives the function that stops it. */
export function receiveMessages(line: Line): () => void {
  const { state, activity } = line;
  return listenToDoorbell(state, "opencode", async () => {
    const { shown } = (peekJson(ownerFilePath(state, SCREEN)) ?? {}) as Partial<OwnerFile>;
    for (const id of shown?.id ? [shown.id] : activity.sessionIds) {
      const text = activity.stateOf(id) === "ready" && (await fetchMessages(state, "opencode", id));
      // The hub sends again what is dropped here.
      if (text && activity.stateOf(id) === "ready") await line.prompt(id, text);
    }
  });
}
