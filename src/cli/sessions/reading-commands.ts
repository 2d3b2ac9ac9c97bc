import { Readable } from "node:stream";
import { text as textOf } from "node:stream/consumers";
import type { Command } from "commander";
import { HandbellError } from "../../platform/errors";
import type { HubClient } from "../../protocol/client";
import type { Session } from "../../protocol/session";
import { piecesOfHubsFile } from "../hosts/hub-files";
import { withHub } from "../hub-access";
import { print, printPiece, tell } from "../output";
import { starting, startSession } from "./launching";
import { sessionCommand } from "./session-command";
import { findSessionOrTask } from "./session-or-task";

export function addReadingCommands(program: Command): void {
  const targeted = (name: string, description: string) =>
    sessionCommand(program, name, description, "of a session or a task");

  targeted("read", "print a conversation as Markdown, whether its session is live or closed")
    .option("--last", "only the last answer")
    .action((id: string, { agent, last }, command: Command) =>
      withHub(async (hub) =>
        (last ? printLastAnswer : printConversation)(command, hub, await sessionOf(hub, id, agent)),
      ),
    );

  const handOff = targeted("hand-off", "start another agent with a brief of a session, or print that brief");
  handOff.option("--to <agent>", "the agent that takes over; without it, the brief is printed");
  starting(handOff, "words of your own, which go before the brief").action(
    async (given: string, flags: string[], { agent: owner, to, ...others }, command: Command) => {
      const needless = flags[0] ?? Object.keys(others).map((option) => `--${option}`)[0];
      if (to === undefined && needless !== undefined)
        throw new HandbellError("usage", `Name the agent that takes over with --to, or leave out "${needless}".`);
      const { id, agent, cwd, text } = await withHub(async (hub) => {
        const session = await sessionOf(hub, given, owner);
        return { ...session, ...(await hub.request("brief", { id: session.id, agent: session.agent })) };
      });
      if (to === undefined) return print(command, { id, agent, cwd, text }, () => text.trimEnd());
      if (!cwd && !others.cwd) throw new HandbellError("usage", "This session does not record its folder. Add --cwd.");
      return startSession(command, { agent: to, flags, cwd, brief: text.trim() });
    },
  );
}

async function sessionOf(hub: HubClient, given: string, owner: string | undefined): Promise<Session> {
  const { kind, id, agent } = await findSessionOrTask(hub, given, owner);
  return kind === "task" ? hub.request("sessionOfTask", { id }) : hub.request("session", { id, agent });
}

async function printLastAnswer(command: Command, hub: HubClient, { id, agent, title, state }: Session): Promise<void> {
  const { text, isLatest } = await hub.request("lastAnswer", { id, agent });
  const isWorking = state === "working" || state === "needs-input";
  if (isWorking) tell(`The session is in the middle of a turn. "handbell wait ${id}" waits for its end.`);
  else if (!isLatest) tell("The session's last turn did not end with this answer.");
  print(command, { id, agent, title, text, isFinal: isLatest && !isWorking }, () => text);
}

/** A conversation may be larger than anyone should hold in memory, so it comes as a file. */
async function printConversation(command: Command, hub: HubClient, { id, agent, title }: Session): Promise<void> {
  const pieces = piecesOfHubsFile((await hub.request("exportForReading", { id, agent })).path);
  if (command.optsWithGlobals().json) return print(command, { id, agent, title, text: await textOf(pieces) }, () => "");
  for await (const piece of Readable.from(pieces, { objectMode: false }).setEncoding("utf8")) await printPiece(piece);
}
