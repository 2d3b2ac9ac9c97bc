import { spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import type { Command, HeadlessIo } from "./messages";
import type { Run } from "./run";

/** Output goes straight to files: an agent that writes to a pipe dies with the pipe's reader. */
export function runHeadless(command: Command, io: HeadlessIo): Run {
  const files = [io.stdoutPath, io.stderrPath].map((path) => openSync(path, "w", 0o600));
  try {
    const { program, args, cwd, env } = command;
    const child = spawn(program, args, { cwd, env, stdio: ["pipe", ...files], windowsHide: true });
    // The agent may end without reading its prompt; how it ended tells why.
    child.stdin?.on("error", () => {}).end(io.stdin);
    return {
      pid: child.pid,
      ended: new Promise((resolve) => {
        child.on("error", (error) => resolve({ code: null, signal: null, error: error.message }));
        child.on("exit", (code, signal) => resolve({ code, signal }));
      }),
    };
  } finally {
    for (const file of files) closeSync(file);
  }
}
