import { execFile } from "node:child_process";

/** What a system tool prints. Exit code 1 is how `ps` and `lsof` say that they found nothing. */
export function outputOf(program: string, args: string[], env: NodeJS.ProcessEnv = {}): Promise<string> {
  const options = { env: { ...process.env, ...env }, maxBuffer: 64 * 1024 * 1024, timeout: 20_000, windowsHide: true };
  return new Promise((resolve, reject) => {
    execFile(program, args, options, (error, stdout, stderr) => {
      // Node's own message begins with the whole command line.
      if (error && error.code !== 1) reject(new Error(stderr.trim() || String(error.signal ?? error.code)));
      else resolve(stdout);
    });
  });
}
