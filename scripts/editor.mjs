import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { canGetCodeServer, codeServer, desktopEditor, onPath, ROOT, run } from "./toolchain.mjs";

/**
 * Opens a VS Code with Handbell on a folder, and resolves when it has been closed.
 * A fetched editor keeps its settings in `profile`; in the demo, so does the user's own.
 */
export async function openEditor({ vsix, folder, env, profile, isDemo }) {
  const profileArgs = ["--user-data-dir", join(profile, "data"), "--extensions-dir", join(profile, "extensions")];
  const folderArgs = [...(isDemo ? ["--disable-workspace-trust"] : []), folder];
  const desktopArgs = ["--new-window", `--extensionDevelopmentPath=${ROOT}`, ...folderArgs];
  const code = onPath("code");
  if (code) {
    const args = ["--wait", ...(isDemo ? profileArgs : []), ...desktopArgs];
    // On Windows `code` is a batch file, which only a shell runs; a path there cannot hold a quote.
    const viaShell = code.endsWith(".cmd");
    const [program, ...rest] = [code, ...args].map((word) => (viaShell ? `"${word}"` : word));
    return once(spawn(program, rest, { env, stdio: "inherit", shell: viaShell }), "exit");
  }
  if (canGetCodeServer()) return serveInBrowser({ vsix, folderArgs, env, profile, profileArgs });
  const executable = await desktopEditor();
  return once(spawn(executable, [...profileArgs, ...desktopArgs], { env, stdio: "inherit" }), "exit");
}

async function serveInBrowser({ vsix, folderArgs, env, profile, profileArgs }) {
  const [node, entry] = codeServer();
  const password = randomBytes(12).toString("hex");
  const config = join(profile, "code-server.yaml");
  mkdirSync(profile, { recursive: true });
  writeFileSync(config, `bind-addr: 127.0.0.1:0\nauth: password\npassword: "${password}"\n`, { mode: 0o600 });
  const common = [entry, "--config", config, ...profileArgs];
  // VSCODE_CLI keeps this terminal's PATH, as `code` does, and not a login shell's.
  const editorEnv = { ...env, EXTENSIONS_GALLERY: "{}", VSCODE_CLI: "1" };
  run(node, [...common, "--install-extension", vsix, "--force"], { env: editorEnv });

  const server = spawn(node, [...common, "--disable-telemetry", "--disable-update-check", ...folderArgs], {
    env: editorEnv,
    stdio: ["ignore", "pipe", "pipe"],
  });
  const ended = once(server, "exit");
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => server.kill());
  createInterface(server.stderr).on("line", (line) => {
    // code-server lacks this closed part of VS Code, and says so at every start.
    if (!/^File not found: .*vsda/.test(line)) console.error(line);
  });
  createInterface(server.stdout).on("line", (line) => {
    const [, url] = /HTTP server listening on (\S+)/.exec(line) ?? [];
    if (url)
      console.log(
        `\nOpen ${url} in your browser.\nPassword: ${password}\nTrust the folder if you are asked, then click the bell in the bar at the left. Ctrl+C here stops the editor.`,
      );
  });
  return ended;
}
