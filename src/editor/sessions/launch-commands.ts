import * as vscode from "vscode";
import { HandbellError } from "../../platform/errors";
import { type Alternative, isLive, type Refusal, type Session } from "../../protocol/session";
import { CommandRun } from "../command-run";
import {
  askInDialog,
  type CommandTable,
  completeWalkthroughStep,
  copying,
  offer,
  running,
  whileNotifying,
} from "../commands";
import { askToConnect } from "../connect-offers";
import type { EditorServices } from "../editor-services";
import {
  askText,
  NO_SESSION,
  pickAgent,
  pickAnyFolder,
  pickWorkspaceFolder,
  sessionFor,
  type Target,
} from "../pickers";
import { withoutLinks } from "../plain-text";
import { askForStart } from "../worktree-start";
import { pickFolderOn } from "./remote-folders";
import type { Terminals } from "./terminals";

const NO_CLOSED_SESSION = "This project has no closed session. Run Handbell: New Session… to start one.";

interface StartOptions {
  agent?: string;
  cwd?: string;
  prompt?: string;
  worktree?: boolean;
  /** One of the listed machines. */
  host?: string;
}

interface AdoptOptions {
  prompt?: string;
  cwd?: string;
  fork?: boolean;
  force?: boolean;
}

/** The commands that start an agent in a terminal. */
export function launchCommands(services: EditorServices, terminals: Terminals): CommandTable {
  const { hub, liveSessions } = services;
  const closed = (target: Target) => sessionFor(services, target, ({ state }) => !isLive(state), NO_CLOSED_SESSION);

  const showNow = (session: Session): void => void terminals.show(session);
  /** By now the user may be typing anywhere, even in another terminal. */
  const showUnobtrusively = (session: Session) => {
    terminals.add(session);
    void offer("info", `"${session.title}" has closed, and is now adopted.`, { Show: running("show", session) });
  };

  const adopt = async (session: Session, options: AdoptOptions = {}, show = showNow): Promise<Session | undefined> => {
    if (options.prompt) CommandRun.current?.noteGiven(options.prompt);
    if (!session.host) await askToConnect(services, session.agent);
    try {
      const adopted = await hub.request("adopt", { id: session.id, agent: session.agent, ...options });
      completeWalkthroughStep("adopt");
      show(adopted);
      return adopted;
    } catch (error) {
      if (!(error instanceof HandbellError) || !error.details) throw error;
      CommandRun.current?.fail();
      void explainRefusal(error.message, error.details as Refusal, options);
      return undefined;
    }
  };

  const explainRefusal = (message: string, { session, alternatives }: Refusal, options: AdoptOptions) => {
    const ways: Record<Alternative, [string, () => unknown]> = {
      show: ["Show Terminal", running("show", session)],
      attach: ["Attach", running("attach", session)],
      fork: ["Fork", running("adopt", session, { ...options, fork: true })],
      wait: ["Adopt When It Closes", running("adoptWhenClosed", session, options)],
      force: [
        "Adopt Anyway…",
        async () => (await confirmForce(session)) && running("adopt", session, { ...options, force: true })(),
      ],
      "choose-folder": ["Choose Folder…", running("adoptInFolder", session, options)],
    };
    const offered = new Set<Alternative>([...(terminals.canShow(session) ? ["show" as const] : []), ...alternatives]);
    const actions = Object.fromEntries([...offered].map((alternative) => ways[alternative]));
    return offer("warning", message, { ...actions, ...(options.prompt && copying(options.prompt)) });
  };

  const untilIdle = ({ id, agent }: Session, token: vscode.CancellationToken) => {
    const { promise, resolve } = Promise.withResolvers<boolean>();
    const look = () =>
      hub.request("session", { id, agent }).then(
        ({ state }) => state === "idle" && resolve(true),
        () => {},
      );
    token.onCancellationRequested(() => resolve(false));
    void look();
    return promise.finally(liveSessions.changes.on(look));
  };

  const whileShowingSetup = (starting: Promise<Session>) =>
    vscode.window.withProgress(
      { location: vscode.ProgressLocation.Notification, title: "Making the worktree" },
      (progress) =>
        starting.finally(
          hub.onNotice("worktreeProgress", ({ message }) => progress.report({ message: withoutLinks(message) })),
        ),
    );

  return {
    newSession: async (given?: StartOptions) => {
      // The view's own button passes whichever row has the focus.
      const options = given && !("id" in given) ? given : {};
      const { prompt, worktree, host } = options;
      const agent = options.agent ?? (await pickAgent(hub, undefined, host)).id;
      const cwd = options.cwd ?? (await (host ? pickFolderOn(hub, host) : pickWorkspaceFolder()));
      if (!host) await askToConnect(services, agent);
      const start = worktree && !options.agent && !host ? await askForStart(services, cwd) : {};
      const starting = hub.request("start", { agent, cwd, prompt, worktree, ...start }, host);
      const session = await (worktree ? whileShowingSetup(starting) : starting);
      completeWalkthroughStep("adopt");
      terminals.show(session);
      return session;
    },
    adopt: async (target: Target, options?: AdoptOptions) => adopt(await closed(target), optionsIn(options)),
    adoptWithPrompt: async (target: Target) => {
      const session = await closed(target);
      // The refusal, with its ways on, comes before anything is typed.
      if (isLive(session.state)) return adopt(session);
      return adopt(session, { prompt: await askText(`The first thing to tell "${session.title}"`) });
    },
    adoptInFolder: async (target: Target, options?: AdoptOptions) => {
      const session = await closed(target);
      const cwd = await (session.host ? pickFolderOn(hub, session.host) : pickAnyFolder("Continue Here"));
      return adopt(session, { ...optionsIn(options), cwd });
    },
    fork: async (target: Target) =>
      adopt(await sessionFor(services, target, ({ transcript }) => transcript, NO_SESSION), { fork: true }),
    attach: async (target: Target) => {
      const none = "Claude Code and Codex run no session in the background. To resume a closed session, adopt it.";
      const { id, agent } = await sessionFor(services, target, ({ owner }) => owner?.kind === "background", none);
      const session = await hub.request("attach", { id, agent });
      terminals.show(session);
      return session;
    },
    adoptWhenClosed: async (target: Target, options?: AdoptOptions) => {
      const none = "No session is open, so you can adopt any of them now.";
      const session = await sessionFor(services, target, ({ state }) => state !== "idle", none);
      // Its dialog must not come up later, in the middle of other work.
      if (!session.host) await askToConnect(services, session.agent);
      const hasClosed = await whileNotifying(`Waiting for "${session.title}" to close`, (_, token) =>
        untilIdle(session, token),
      );
      return hasClosed ? adopt(session, optionsIn(options), showUnobtrusively) : undefined;
    },
  };
}

/** A tree passes its selection as a command's second argument. */
function optionsIn(argument: AdoptOptions | undefined): AdoptOptions {
  const { prompt, cwd, fork, force } = argument ?? {};
  return { prompt, cwd, fork, force };
}

async function confirmForce({ title, detail }: Session): Promise<boolean> {
  const warning = `${detail}. If that process has this session open, the two will write over each other's history. A fork is always safe.`;
  return (await askInDialog(`Adopt "${title}" anyway?`, warning, "Adopt")) !== undefined;
}
