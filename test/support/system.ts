// How a test's world differs from one operating system to the next.
import { dirname, join } from "node:path";
import which from "which";
import { programAt } from "../../src/agents/program";

const WINDOWS = process.platform === "win32";

const foldersOf = (...programs: string[]) =>
  programs.flatMap((name) => which.sync(name, { nothrow: true }) ?? []).map((path) => dirname(path));

/** The folders of the system's own programs, and the variables that those need. */
export function systemOf(home: string, temporary: string) {
  if (!WINDOWS) {
    const fromHomebrew = process.platform === "darwin" ? foldersOf("rg") : [];
    return { path: ["/usr/bin", "/bin", ...fromHomebrew], env: { SHELL: "/bin/bash" } };
  }
  const { SystemRoot, ComSpec, PATHEXT } = process.env;
  const [APPDATA, LOCALAPPDATA] = ["Roaming", "Local"].map((name) => join(home, "AppData", name));
  return {
    path: foldersOf("cmd", "powershell", "git"),
    env: { SystemRoot, ComSpec, PATHEXT, APPDATA, LOCALAPPDATA, USERPROFILE: home, TEMP: temporary, TMP: temporary },
  };
}

/** On Windows an agent's command is a batch file, which Node does not start. */
export function commandOf(program: string, args: string[], env: Record<string, string>): [string, string[]] {
  if (!WINDOWS) return [program, args];
  const { executable, leadingArguments } = programAt(which.sync(program, { path: env.PATH }), env);
  return [executable, [...leadingArguments, ...args]];
}

/** The keys under which an agent may look a folder up. VS Code writes a drive's letter in lower case. */
export function spellingsOf(folder: string) {
  if (!WINDOWS) return [folder];
  return [folder, folder[0].toLowerCase() + folder.slice(1)].flatMap((path) => [path, path.replaceAll("\\", "/")]);
}
