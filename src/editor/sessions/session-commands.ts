import * as vscode from "vscode";
import { oneLine } from "../../platform/text";
import { partsOfId } from "../../protocol/hosts/remote-ids";
import { describeQueue, isLive, type Session } from "../../protocol/session";
import { CommandRun } from "../command-run";
import { askInDialog, type CommandTable, chosen, offer, running } from "../commands";
import type { EditorServices } from "../editor-services";
import { askText, NO_SESSION, NO_TERMINAL, pick, sessionFor, type Target } from "../pickers";
import { questionOf } from "../session-look";
import { messageDraftKeyOf } from "./send-commands";
import type { SessionsView } from "./sessions-view";
import type { Terminals } from "./terminals";
import { giveBack } from "./withdrawn-messages";

const HINT_MS = 4000;

/** The commands that look at a session or drive it. */
export function sessionCommands(
  services: EditorServices,
  terminals: Terminals,
  sessionsView: SessionsView,
): CommandTable {
  const { hub, documents } = services;
  const named = ({ id, agent }: Session) => ({ id, agent });
  const kept = (target: Target, fits: (session: Session) => boolean = () => true, none = NO_TERMINAL) =>
    sessionFor(services, target, (session) => session.owner?.keeper && fits(session), none);

  const show = async (session: Session, quietly = false) => {
    await hub.request("markRead", named(session));
    if (terminals.show(session) || quietly) return;
    await sessionsView.reveal(session);
    if (!session.owner) return;
    const question = questionOf(session);
    const asks = question ? ` It asks: ${oneLine(question)}` : "";
    const message = `"${session.title}" runs outside this window, as ${session.owner.description}, in ${session.cwd}${session.host ? ` on ${session.host}` : ""}. Go there to continue.${asks}`;
    void offer("info", message, session.owner.kind === "background" ? { Attach: running("attach", session) } : {});
  };
  const interrupt = async (working: Session) => {
    const session = await hub.request("interrupt", { ...named(working), withdraw: true });
    if (session.withdrawn) await giveBack(working, session.withdrawn);
    const queue = describeQueue(session);
    if (queue) void offer("info", `"${session.title}" was interrupted, and goes on with what waits for it (${queue}).`);
    return session;
  };

  return {
    show: async (target: Target, options?: { quietly?: boolean }) => {
      const none = "No session is open. Adopt one, or start a new one.";
      await show(await sessionFor(services, target, ({ state }) => isLive(state), none), options?.quietly);
    },
    send: async (target: Target, text?: unknown) => {
      if (typeof text === "string") CommandRun.current?.noteGiven(text);
      const session = await kept(target);
      if (typeof text !== "string") await hub.request("checkSend", named(session));
      const message =
        typeof text === "string"
          ? text
          : await askText(`Message to "${session.title}"`, { draftKey: messageDraftKeyOf(session) });
      const { waiting, note } = await hub.request("send", { ...named(session), text: message });
      if (note) void offer("info", note);
      else if (waiting) vscode.window.setStatusBarMessage("The message will be sent when this turn ends", HINT_MS);
    },
    answer: async (target: Target) => {
      if (typeof target === "object" && "subagent" in target) return void (await running("answerQuestion", target)());
      const isAsking = ({ state }: Session) => state === "needs-input";
      const session = await sessionFor(services, target, isAsking, "No session is asking anything.");
      const isOnScreen = session.questions?.every(({ kind }) => kind === "permission") ?? true;
      if (!isOnScreen) return void (await running("answerQuestion", session)());
      if (!session.owner?.keeper) return void (await running(session.request ? "reviewRequest" : "show", session)());
      const { question, options, hasMore } = await hub.request("dialog", named(session));
      // The whole question stands under the first option, since a quick pick's title has room for one line.
      const choices = options.map((label, index) => ({
        value: String(index + 1),
        label,
        detail: index === 0 ? oneLine(question, 400) : undefined,
      }));
      if (hasMore)
        choices.push({ value: "", label: "Other Options…", detail: "Scroll to them in the agent's terminal" });
      const option = await pick(question.split("\n").at(-1) ?? "", choices, session.title);
      if (!option) return show(session);
      await hub.request("answer", { ...named(session), option, question });
    },
    interrupt: async (target: Target) => {
      const none = "No session is working in a Handbell terminal. Interrupt other sessions in their own terminal.";
      return interrupt(await kept(target, ({ state }) => state !== "ready", none));
    },
    withdraw: async (target: Target) => {
      const session = await sessionFor(services, target, describeQueue, "No session has a queued message.");
      const { withdrawn } = await hub.request("withdraw", named(session));
      await giveBack(session, withdrawn);
      return withdrawn;
    },
    stop: async (target: Target) => {
      const session = await kept(target);
      // A script or a key binding that names the session is not asked.
      const isByHand = !target || CommandRun.current?.isFromRow;
      if (isByHand && (session.state === "working" || session.state === "needs-input")) {
        const detail =
          "It is in the middle of a turn. Stopping ends the agent and every process that it started. Interrupting ends only the turn.";
        const choice = await chosen(askInDialog(`Stop "${session.title}"?`, detail, "Stop", "Interrupt"));
        if (choice === "Interrupt") return interrupt(session);
      }
      return hub.request("stop", named(session));
    },
    viewOutput: async (target: Target) => {
      const session = await kept(target);
      await documents.showText(`${session.title} (output)`, (await hub.request("output", named(session))).text);
    },
    copyId: async (target: Target) =>
      vscode.env.clipboard.writeText(partsOfId((await sessionFor(services, target, () => true, NO_SESSION)).id).id),
  };
}
