import type { Command } from "commander";

export const AGENT_OF_SESSION = ["--agent <agent>", "tell apart two agents' sessions that have the same id"] as const;

/** A command whose first argument names a session. */
export function sessionCommand(
  program: Command,
  name: string,
  description: string,
  id = "the session's id, or its start",
): Command {
  return program
    .command(name)
    .description(description)
    .argument("<id>", id)
    .option(...AGENT_OF_SESSION);
}
