import { join } from "node:path";
import { type Environment, userHome } from "../../platform/environment";
import { entriesOf } from "../../platform/files";
import type { ProgramFacts } from "../agent";

const BINARY = process.platform === "win32" ? "claude.exe" : "claude";
const EDITOR_FOLDERS = [
  ".vscode",
  ".vscode-insiders",
  ".vscode-oss",
  ".vscode-server",
  ".vscode-server-insiders",
  ".cursor",
  ".local/share/code-server",
];

export const program: ProgramFacts = {
  name: "claude",
  npmPackage: "@anthropic-ai/claude-code",
  lowestVersion: "2.1.240",
  bundled: (env) => [...inDesktopApp(env), ...inEditorExtensions(env)],
  isProcess: (command) => /(^|[\\/])claude(\.exe)?"?( |$)|[\\/]claude[\\/]versions[\\/]/.test(command),
  sessionVariables:
    /^(CLAUDECODE|AI_AGENT|HANDBELL_CLAUDE_ALLOW_EARLY|CLAUDE_(PID|PROJECT_DIR|PLUGIN_ROOT|PLUGIN_DATA|ENV_FILE|JOB_DIR)|CLAUDE_CODE_(SESSION_\w+|CHILD_SESSION|ENTRYPOINT|EXECPATH|MESSAGING_\w+))$/,
};

function inDesktopApp(env: Environment) {
  const appData: Partial<Record<NodeJS.Platform, string>> = {
    darwin: join(userHome(env), "Library", "Application Support"),
    win32: env.APPDATA,
  };
  const versions = join(
    appData[process.platform] ?? (env.XDG_CONFIG_HOME || join(userHome(env), ".config")),
    "Claude",
    "claude-code",
  );
  return entriesOf(versions).flatMap(({ name: version }) =>
    [BINARY, "claude.app/Contents/MacOS/claude"].map((inside) => ({ path: join(versions, version, inside), version })),
  );
}

function inEditorExtensions(env: Environment) {
  return EDITOR_FOLDERS.map((editor) => join(userHome(env), editor, "extensions")).flatMap((extensions) =>
    entriesOf(extensions).flatMap(({ name }) => {
      const version = /^anthropic\.claude-code-(\d+\.\d+\.\d+)/.exec(name)?.[1];
      return version ? [{ path: join(extensions, name, "resources", "native-binary", BINARY), version }] : [];
    }),
  );
}
