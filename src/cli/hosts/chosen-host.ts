import type { Command } from "commander";
import { HandbellError } from "../../platform/errors";

/** The commands that take `--host`, with all below them. `task run` has its own, which keeps a record here. */
const ON_HOSTS =
  `sessions start adopt attach send output withdraw interrupt stop wait read hand-off turns changes undo redo
  pin unpin rename archive unarchive mute unmute questions answer search usage task worktree review comments replaced
  connect disconnect doctor grants`.split(/\s+/);

export const ALL_HOSTS_OPTION = ["--all-hosts", "also those on the machines that `handbell hosts` lists"] as const;

let chosen: string | undefined;

/** The machine that this command is about, if not this one. */
export const chosenHost = () => chosen;

export function addHostOption(program: Command): void {
  const all = (command: Command): Command[] => [command, ...command.commands.flatMap(all)];
  const takesIt = ({ commands, options }: Command) =>
    commands.length === 0 && !options.some(({ long }) => long === "--host");
  for (const command of program.commands
    .filter((one) => ON_HOSTS.includes(one.name()))
    .flatMap(all)
    .filter(takesIt)) {
    command.option("--host <host>", "on this SSH host; paths are then that machine's").hook("preAction", () => {
      const { host, allHosts } = command.opts();
      if (host !== undefined && allHosts) throw new HandbellError("usage", "Leave out --host or --all-hosts.");
      chosen = host;
      // Some commands pass all of their options on to the hub.
      delete command.opts().host;
    });
  }
}

/** A message that ends in a command to run, which must go to the same machine. */
export function withHostNamed(message: string): string {
  const COMMAND =
    /\bhandbell (attach|adopt|wait|withdraw|questions|answer|undo|redo|sessions|turns|(?:task|worktree|replaced) [a-z-]+)(?=[ "]|$)/gm;
  return chosen ? message.replace(COMMAND, (command) => `${command} --host ${chosen}`) : message;
}
