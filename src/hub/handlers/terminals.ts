import { agentNamed } from "../../agents";
import { jobTitleOf } from "../../agents/job-title";
import { launchSite } from "../../agents/launch";
import { HandbellError } from "../../platform/errors";
import type { terminalRequests } from "../../protocol/requests/terminals";
import { keyOf, type SessionName } from "../../sessions/listing";
import type { KeptTerminal } from "../../sessions/terminals/kept-terminal";
import type { Caller } from "../caller";
import type { HubHandlers } from "../dispatcher";
import type { Services } from "../services";

type Dependencies = Pick<
  Services,
  | "state"
  | "tracker"
  | "listing"
  | "adoption"
  | "driving"
  | "promptDelivery"
  | "worktrees"
  | "authority"
  | "followUps"
  | "checkBoard"
>;

export function terminalHandlers(
  {
    state,
    tracker,
    listing,
    adoption,
    driving,
    promptDelivery,
    worktrees,
    authority,
    followUps,
    checkBoard,
  }: Dependencies,
  caller: Caller,
): HubHandlers<typeof terminalRequests> {
  const after = async (target: { id: string; agent?: string }, act: (name: SessionName) => Promise<void>) => {
    const name = await listing.findAfresh(target);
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

  const startSession: HubHandlers<typeof terminalRequests>["startWithArguments"] = async (request, identify) => {
    const { agent, cwd, prompt, size, waitUntilUp, worktree, base, withChanges, model, args } = request;
    await authority.permitFolder(await identify(), cwd);
    const { env } = caller;
    const start = (folder: string) => adoption.start(agentNamed(agent), folder, { prompt, size, env }, { model, args });
    if (!worktree && !base && !withChanges) return launched(await start(cwd), waitUntilUp);
    // An agent that is missing is found out before the set-up has taken its minutes.
    await launchSite(agentNamed(agent), { state, env });
    const label = jobTitleOf(prompt ?? "") ?? `A session of ${agentNamed(agent).label}`;
    const { preparation } = worktrees;
    const tell = (message: string) => void caller.peer.notify("worktreeProgress", { message });
    const terminal = await preparation.withStart(cwd, { base, withChanges }, env, (point) =>
      preparation.launchIn(point, { folder: cwd, job: label, env }, async (place) => {
        place.notes.forEach(tell);
        await preparation.setUp(place.id, env, caller.peer.closed, tell);
        return start(place.cwd);
      }),
    );
    return launched(terminal, waitUntilUp);
  };

  return {
    // Its schema lets no model and no arguments through.
    start: startSession,
    startWithArguments: startSession,
    adopt: async ({ wait, waitUntilUp, ...options }, identify) => {
      if (options.force) authority.requirePerson(await identify(), "adopt a session by force");
      if (options.prompt) authority.requirePerson(await identify(), "speak as the user in a session");
      const name = await listing.findAfresh(options);
      await authority.permitFolder(await identify(), options.cwd ?? listing.describe(name).cwd);
      if (wait && options.fork)
        throw new HandbellError("usage", "A fork can start at once, so it does not wait. Leave out --fork or --wait.");
      if (wait) await untilIdle(name);
      return launched(await adoption.adopt(name, { ...options, env: caller.env }), waitUntilUp);
    },
    attach: async ({ size, ...target }) => {
      const name = await listing.findAfresh(target);
      await adoption.view(name, { size, env: caller.env });
      return listing.describe(name);
    },
    send: async ({ text, ...target }, identify) => {
      const by = await identify();
      if (by.kind === "person") return promptDelivery.send(await listing.findAfresh(target), text);
      // Typed, an agent's words would pass for the user's.
      await followUps.send(by, await listing.findAfresh(target), text);
      return { waiting: true };
    },
    checkSend: async (target) => promptDelivery.checkSend(await listing.findAfresh(target)),
    dialog: async (target) => driving.dialog(await listing.findAfresh(target)),
    answer: async ({ option, question, ...target }) => ({
      option: await driving.answer(await listing.findAfresh(target), option, question),
    }),
    withdraw: async (target) => {
      const withdrawn = await promptDelivery.withdraw(await listing.findAfresh(target));
      if (withdrawn.length > 0) return { withdrawn };
      throw new HandbellError(
        "refused",
        "No message of yours is queued for this session. It may have been sent already.",
      );
    },
    interrupt: async ({ withdraw, ...target }, identify) => {
      const withdraws = withdraw && (await identify()).kind === "person";
      const name = await listing.findAfresh(target);
      // A session that is not ours to interrupt keeps its checks.
      if (listing.describe(name).owner?.keeper) checkBoard.cancel(keyOf(name));
      const withdrawn = await driving.interrupt(name, withdraws);
      return { ...listing.describe(name), ...(withdrawn.length > 0 && { withdrawn, queuedPrompts: undefined }) };
    },
    output: async (target) => ({ text: await driving.output(await listing.findAfresh(target)) }),
    stop: (target) => after(target, (name) => driving.stop(name)),
    terminalClosed: async (target) => ({ kept: await driving.closeIfDone(await listing.findAfresh(target)) }),
  };
}
