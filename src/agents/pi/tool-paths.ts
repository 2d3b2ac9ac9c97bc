import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const WRITE_TOOLS = ["edit", "write"];

/** The file that pi's tools mean by `path`, of which they accept several spellings. */
export function toolPath(path: string, cwd: string): string {
  let plain = path.replace(/[\u00a0\u2000-\u200a\u202f\u205f\u3000]/g, " ").replace(/^@/, "");
  if (process.platform === "win32") {
    if (!plain.includes("\\")) plain = plain.replace(/^\/(?:mnt\/|cygdrive\/)?([a-z])(?:\/|$)/i, "$1:/");
    plain = plain.replace(/^~\\/, "~/");
  }
  if (/^~(\/|$)/.test(plain)) return join(homedir(), plain.slice(1));
  return resolve(cwd, plain.startsWith("file://") ? fileURLToPath(plain) : plain);
}
