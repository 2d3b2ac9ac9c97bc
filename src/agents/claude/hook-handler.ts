import { win32 } from "node:path";
import { shellQuote } from "../../platform/text";

/**
 * A command as one of Claude's hooks. Before 2.1.139, Claude drops a hook's `args` and runs its `command` in a shell,
 * so `command` must never be a bare interpreter: that would run the event, with the model's words in it, as a script.
 */
export function hookHandler(
  { program, args }: { program: string; args: string[] },
  platform = process.platform,
): { type: "command"; command: string; args?: string[] } {
  if (platform !== "win32") return { type: "command", command: `exec ${[program, ...args].map(shellQuote).join(" ")}` };
  // No line suits both Git Bash and PowerShell. Windows resolves this path, and a shell reads a missing program and a comment.
  const command = `${win32.dirname(program)}\\handbell-needs-a-newer-claude-code #\\..\\${win32.basename(program)}`;
  return { type: "command", command, args };
}
