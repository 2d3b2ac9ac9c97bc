import { agentNamed } from "../agents";
import { HandbellError } from "../platform/errors";
import type { HubRequests } from "../protocol/messages";
import type { Handlers } from "../protocol/peer";
import type { KeptTerminal } from "../sessions/kept-terminal";
import { keyOf, type SessionName } from "../sessions/listing";
import { type Caller, configOrDefaults, delegatorOf, type Services } from "./services";

export function sessionHandlers(services: Services, caller: Caller) {
  const { state, tracker, listing, adoption, driving, marks, windows, authority, followUps } = services;
  // An agent that runs Handbell's command gets no further than by its tools.
  const permit = async (grant: "message") => authority.permitDriving(await delegatorOf(services, caller), grant);
  const permitLaunch = async (cwd: string) => {
    const by = await delegatorOf(services, caller);
    await authority.permitDriving(by, "write");
    await authority.permitFolder(by, cwd);
  };
  const requirePerson = async (deed: string) => authority.requirePerson(await delegatorOf(services, caller), deed);

  const find = async (target: { id: string; agent?: string }): Promise<SessionName> => {
    await tracker.refresh();
    return listing.find(target);
  };

  const after = async (target: { id: string; agent?: string }, act: (name: SessionName) => Promise<void>) => {
    await permit("message");
    const name = await find(target);
    await act(name);
    return listing.describe(name);
  };

  const launched = async (terminal: KeptTerminal, waitUntilUp = false) => {
    if (waitUntilUp) await driving.waitUntilUp(terminal);
    return listing.describe({ agent: terminal.agent, id: terminal.sessionId });
  };

  const untilIdle = async (name: SessionName) => {
    const stopWatching = caller.peer.onClose(() => tracker.changes.fire());
    await tracker.changes.until(() => caller.peer.isClosed || listing.describe(name).state === "idle");
    stopWatching();
    if (caller.peer.isClosed) throw new HandbellError("failed", "Nobody is waiting any more.");
  };

  return {
    sessions: async ({ fresh, ...query }) => {
      if (fresh) await tracker.refresh();
      if (services.tasks.runs.size > 0) authority.refuseTask(await delegatorOf(services, caller));
      return { ...listing.list(query), problems: configOrDefaults(state).problems };
    },
    session: async (target) => listing.describe(await find(target)),
    subagentSessions: (target) => {
      const { agent, id } = listing.find(target);
      return tracker.catalog.subagentsOf(agent, id).map((subagent) => listing.describe(subagent));
    },
    start: async ({ agent, cwd, prompt, size, waitUntilUp, worktree }) => {
      await permitLaunch(cwd);
      const { env } = caller;
      const start = (folder: string) => adoption.start(agentNamed(agent), folder, { prompt, size, env });
      const label = prompt ?? `A session of ${agentNamed(agent).label}`;
      return launched(
        await (worktree ? services.worktrees.launchIn(cwd, { label, env }, start) : start(cwd)),
        waitUntilUp,
      );
    },
    adopt: async ({ wait, waitUntilUp, ...options }) => {
      if (options.force) await requirePerson("adopt a session by force");
      if (options.prompt) await requirePerson("speak as the user in a session");
      const name = await find(options);
      await permitLaunch(options.cwd ?? listing.describe(name).cwd);
      if (wait && options.fork) throw new HandbellError("usage", "A fork need not wait: ask for one or the other.");
      if (wait) await untilIdle(name);
      return launched(await adoption.adopt(name, { ...options, env: caller.env }), waitUntilUp);
    },
    attach: async ({ size, ...target }) => {
      await requirePerson("type into a session");
      const name = await find(target);
      await adoption.view(name, { size, env: caller.env });
      return listing.describe(name);
    },
    send: async ({ text, ...target }) => {
      const by = await delegatorOf(services, caller);
      if (by.kind === "person") return driving.send(await find(target), text);
      // Typed, an agent's words would pass for the user's.
      await followUps.send(by, await find(target), text);
      return { waiting: true };
    },
    dialog: async (target) => {
      await permit("message");
      return driving.dialog(await find(target));
    },
    answer: async ({ option, question, ...target }) => {
      await requirePerson("answer a session's question");
      return { option: await driving.answer(await find(target), option, question) };
    },
    interrupt: (target) => after(target, (name) => driving.interrupt(name)),
    output: async (target) => {
      await permit("message");
      return { text: await driving.output(await find(target)) };
    },
    stop: (target) => after(target, (name) => driving.stop(name)),
    terminalClosed: async (target) => ({ kept: await driving.closeIfDone(await find(target)) }),
    mute: ({ muted, ...target }) => {
      marks.change(keyOf(listing.find(target)), { muted });
      windows.announce("sessions");
    },
    markRead: (target) => {
      if (marks.unread.delete(keyOf(listing.find(target)))) windows.announce("sessions");
    },
  } satisfies Partial<Handlers<HubRequests>>;
}
