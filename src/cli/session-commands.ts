import { resolve } from "node:path";
import type { Command } from "commander";
import { age } from "../platform/text";
import type { HubClient } from "../protocol/client";
import type { LaunchRequest } from "../protocol/requests/terminals";
import { describeFailure, describeQueue, type Session } from "../protocol/session";
import { attachTerminal, requireTerminal, terminalSize } from "./attach";
import { withHub } from "./hub-access";
import { print, promptFrom, shortPath, table, tell, tellOnce } from "./output";

interface LaunchOptions {
  detach?: boolean;
  prompt?: string;
  cwd?: string;
  worktree?: boolean;
  agent?: string;
  fork?: boolean;
  force?: boolean;
  wait?: boolean;
}

export function addSessionCommands(program: Command): void {
  const launching = (command: Command) =>
    command
      .option("--detach", "leave it running in the background and print its id")
      .option("--prompt <text>", "submit this once it has started; - reads stdin");
  const targeted = (name: string, description: string) =>
    program
      .command(name)
      .description(description)
      .argument("<id>", "the session's id, or its start")
      .option("--agent <agent>", "tell apart two agents' sessions that have the same id");

  program
    .command("sessions")
    .description("list all sessions, newest first")
    .action(async (_, command: Command) => {
      const { sessions, problems } = await withHub((hub) => hub.request("sessions", { fresh: true }));
      problems.forEach(tellOnce);
      print(command, sessions, sessionTable);
    });

  launching(program.command("start").description("start a new session").argument("<agent>"))
    .option("--cwd <folder>", "the folder to work in")
    .option("--worktree", "work in a git worktree of its own")
    .action((agent: string, options: LaunchOptions, command: Command) =>
      launch(command, options, (hub, common) =>
        hub.request("start", { ...common, agent, cwd: resolve(options.cwd ?? "."), worktree: options.worktree }),
      ),
    );

  launching(targeted("adopt", "resume a closed session in this terminal"))
    .option("--fork", "continue a copy, which is safe even while the session is live")
    .option("--force", "adopt a session that may be open elsewhere; never one that is known to be")
    .option("--wait", "if it is live, adopt it when it closes")
    .option("--cwd <folder>", "work here rather than in the session's own folder")
    .action(async (id: string, options: LaunchOptions, command: Command) => {
      const { agent, fork, force, wait } = options;
      const adoption = { id, agent, fork, force, wait, cwd: options.cwd && resolve(options.cwd) };
      await launch(command, options, (hub, common) => hub.request("adopt", { ...common, ...adoption }));
    });

  targeted("attach", "show a session in this terminal; Ctrl+] detaches").action(async (id: string, { agent }) => {
    requireTerminal('"handbell output" prints the screen.');
    await attachTerminal(await withHub((hub) => hub.request("attach", { id, agent, size: terminalSize() })));
  });

  targeted("send", "submit a prompt")
    .argument("<text>", "the prompt; - reads stdin")
    .action(async (id: string, argument: string, { agent }, command: Command) => {
      const text = await promptFrom(argument);
      const result = await withHub((hub) => hub.request("send", { id, agent, text }));
      if (result.waiting) tell(result.note ?? "The session is busy. The message will be submitted when it is ready.");
      print(command, result, () => "");
    });

  targeted("output", "print the session's screen").action(async (id: string, { agent }, command: Command) => {
    print(command, await withHub((hub) => hub.request("output", { id, agent })), ({ text }) => text);
  });

  const withdrawnText = ({ withdrawn = [] }: { withdrawn?: string[] }) => withdrawn.join("\n\n");
  targeted("withdraw", "take back your queued messages, and print them").action(
    async (id: string, { agent }, command: Command) => {
      print(command, await withHub((hub) => hub.request("withdraw", { id, agent })), withdrawnText);
    },
  );

  targeted("interrupt", "end the turn and keep the session; take back your queued messages, and print them")
    .option("--send-queued", "send your queued messages instead")
    .action(async (id: string, { agent, sendQueued }, command: Command) => {
      const session = await withHub((hub) => hub.request("interrupt", { id, agent, withdraw: !sendQueued }));
      if (session.withdrawn) tell('What you had queued was not sent. To send it, use "handbell send".');
      if (describeQueue(session)) tell(`The session goes on with what waits for it (${describeQueue(session)}).`);
      print(command, session, withdrawnText);
    });

  targeted("stop", "end the session's process").action(async (id: string, { agent }, command: Command) => {
    print(command, await withHub((hub) => hub.request("stop", { id, agent })), () => "");
  });
}

async function launch(
  command: Command,
  { detach, prompt }: LaunchOptions,
  request: (hub: HubClient, common: LaunchRequest) => Promise<Session>,
): Promise<void> {
  if (!detach) requireTerminal("Add --detach to run it in the background.");
  const common = {
    prompt: prompt && (await promptFrom(prompt)),
    size: detach ? undefined : terminalSize(),
    waitUntilUp: detach,
  };
  const session = await withHub((hub) => request(hub, common));
  if (!detach) return attachTerminal(session);
  if (session.state === "needs-input") tell(`The session asks: ${session.detail ?? "see its output"}`);
  print(command, session, ({ id }) => id);
}

function sessionTable(sessions: Session[]): string {
  if (sessions.length === 0) tell("No sessions yet.");
  const stateOf = ({ state, failure }: Session) => (failure && state === "ready" ? "failed" : state);
  const noteOn = (one: Session) => (one.failure ? describeFailure(one.failure) : (describeQueue(one) ?? ""));
  const rows = sessions.map((one) => [
    one.id,
    one.agent,
    stateOf(one),
    age(one.updatedAt),
    one.title,
    shortPath(one.cwd),
    noteOn(one),
  ]);
  const header = ["ID", "AGENT", "STATE", "AGE", "TITLE", "FOLDER", sessions.some(noteOn) ? "NOTE" : ""];
  return rows.length > 0 ? table(header, rows) : "";
}
