import type { MarkChanges } from "../../protocol/requests/sessions";
import { MAX_TITLE_CHARACTERS, type Session } from "../../protocol/session";
import type { CommandTable } from "../commands";
import type { EditorServices } from "../editor-services";
import { askText, NO_SESSION, pick, sessionFor, type Target } from "../pickers";
import type { SessionsView } from "./sessions-view";

/** The commands that keep the list of sessions in order. None touches a transcript. */
export function markCommands(services: EditorServices, sessionsView: SessionsView): CommandTable {
  const { hub } = services;
  const mark = ({ id, agent }: Session, changes: MarkChanges) => hub.request("mark", { id, agent, ...changes });
  const flag = (name: "pinned" | "archived" | "muted", value: boolean, none: string) => async (target: Target) =>
    mark(await sessionFor(services, target, (session) => Boolean(session[name]) !== value, none), { [name]: value });

  return {
    pin: flag("pinned", true, "No session is left to pin."),
    unpin: flag("pinned", false, "No session is pinned."),
    archive: flag("archived", true, "No session is left to archive."),
    unarchive: flag("archived", false, "No session is archived."),
    mute: flag("muted", true, "No session is left to mute."),
    unmute: flag("muted", false, "No session is muted."),
    rename: async (target: Target) => {
      const session = await sessionFor(services, target, () => true, NO_SESSION);
      const validateInput = ({ length }: string) =>
        length > MAX_TITLE_CHARACTERS ? `A name has ${MAX_TITLE_CHARACTERS} characters at most.` : undefined;
      const title = await askText("The session's name. Empty gives it the agent's own title back.", {
        value: session.title,
        validateInput,
      });
      return title === session.title ? session : mark(session, { title });
    },
    "sessions.filterByAgent": async () => {
      const choices = [{ id: "", label: "All agents" }, ...(await hub.request("agents", {}))].map(({ id, label }) => ({
        value: id,
        label,
        description: id === (sessionsView.filter.agent ?? "") ? "shown now" : "",
      }));
      const agent = (await pick("Show the sessions of", choices)) || undefined;
      await sessionsView.setFilter({ ...sessionsView.filter, agent });
    },
    "sessions.showArchived": () => sessionsView.setFilter({ ...sessionsView.filter, archived: true }),
    "sessions.clearFilter": () => sessionsView.setFilter({}),
  };
}
