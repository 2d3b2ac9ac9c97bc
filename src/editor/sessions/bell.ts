import { basename } from "node:path";
import * as vscode from "vscode";
import { count, oneLine } from "../../platform/text";
import { describeFailure, type Ring } from "../../protocol/session";
import { offer, running } from "../commands";
import type { EditorServices } from "../editor-services";
import { questionOf } from "../session-look";
import { chime, isLocalWindow, notifySystem } from "./alerts";
import { newsOfTask } from "./task-news";

type Signal = "notification" | "chime" | "system";

interface News {
  event: Ring["event"];
  text: string;
  actions: Record<string, () => unknown>;
  anyWindowFocused: boolean;
  isBad?: boolean;
  isRepeat?: boolean;
}

/** Tells the user what the hub has decided is news, in the ways that they chose. */
export function startBell({ hub, liveSessions, context, log }: EditorServices): void {
  const settings = () => vscode.workspace.getConfiguration("handbell.bell");
  const signalsFor = (event: Ring["event"]) =>
    settings().get<Signal[]>(event === "finished" ? "finished" : "needsInput", []);

  const tell = ({ event, text, actions, anyWindowFocused, isBad, isRepeat }: News) => {
    const signals = signalsFor(event);
    if (signals.includes("notification")) void offer(isBad ? "warning" : "info", text, actions);
    if (isRepeat) return;
    if (signals.includes("chime") && !vscode.window.state.focused) void chime(context.extensionUri, log);
    if (signals.includes("system") && !anyWindowFocused && isLocalWindow()) notifySystem(text, log);
  };

  hub.onNotice("ring", ({ rings, anyWindowFocused }) => {
    const otherProjects = settings().get<string>("otherProjects");
    // One ring speaks for the burst, so a silenced one must not take part.
    const signalled = rings.filter(({ event }) => signalsFor(event).length > 0);
    const wanted = signalled.filter(
      ({ event, inWorkspace, session }) =>
        inWorkspace ||
        otherProjects === "all" ||
        (otherProjects === "needsInput" && (event === "needs-input" || session.host)),
    );
    const asking = wanted.filter(({ event }) => event === "needs-input");
    const [first] = [
      ...asking,
      ...wanted.filter(({ session }) => session.failure || session.checkState === "failed"),
      ...wanted,
    ];
    if (!first) return;
    const { session, event, inWorkspace } = first;
    const who = `${liveSessions.labelOf(session.agent)}${inWorkspace ? "" : ` in ${basename(session.cwd)}`}${session.host ? ` on ${session.host}` : ""}`;
    const failsChecks = event === "finished" && session.checkState === "failed";
    const ending = failsChecks ? "stopped with failing checks in" : "finished";
    const what = session.failure ? "failed in" : event === "finished" ? ending : "needs you in";
    const others = wanted.length > 1 ? ` ${count(wanted.length - 1, "more session")} waiting.` : "";
    const detail = session.request
      ? questionOf(session)
      : oneLine(session.failure ? describeFailure(session.failure) : (session.detail ?? ""), 160);
    // What is asked comes last, so that nothing can pass for a part of it.
    const text = `${who} ${what} "${oneLine(session.title, 60)}".${others} ${detail}`.trim();
    const isRepeat = wanted.every((ring) => ring.isRepeat);
    tell({
      event,
      text,
      anyWindowFocused,
      actions: actionsFor(first),
      isBad: Boolean(session.failure) || failsChecks,
      isRepeat,
    });
  });

  hub.onNotice("taskEnded", async ({ task, anyWindowFocused }) => {
    tell({ event: "finished", anyWindowFocused, ...(await newsOfTask(task, hub, liveSessions)) });
    // A window that is being reloaded never answers this, and the next is told again.
    await vscode.commands.executeCommand("setContext", "handbell.lastAnnounced", task.id);
    await hub.request("taskAnnounced", { id: task.id }).catch(() => {});
  });

  hub.onNotice("warning", ({ message, unsent }) => unsent || offer("warning", message));

  hub.onNotice("ask", ({ id, message, inWorkspace, anyWindowFocused }) => {
    if (!inWorkspace && settings().get<string>("otherProjects") === "none") return;
    const actions = { "Review…": running("answerQuestion", { question: id }) };
    tell({ event: "needs-input", text: message, actions, anyWindowFocused, isBad: true });
  });
}

/** Allow is offered only beside the whole of what it allows. */
function actionsFor({ session, event, changingTurn: turn }: Ring): News["actions"] {
  const { request } = session;
  const Show = running("show", session);
  if (session.failure) return { Show, "Hand Off…": running("handOff", session) };
  if (!request)
    return {
      Show,
      ...(turn && { Changes: running("showChanges", session, { turn }) }),
      ...(event === "finished" && session.checkState === "failed"
        ? { "Check Output": running("showChecks", session) }
        : { "Mute Session": running("mute", session) }),
    };
  if (!request.isWhole || (session.questions?.length ?? 0) > 1)
    return { Review: running("reviewRequest", session), Show };
  return { Allow: running("allow", { request: request.id }), Deny: running("deny", { request: request.id }), Show };
}
