// Finds or fetches what the project needs. It runs on Node 20 before anything is installed, so it imports no package up here.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = join(dirname(fileURLToPath(import.meta.url)), "..");
export const TOOLS = join(ROOT, ".tools");
const MINIMUM_NODE = "22.19.0";
const CODE_SERVER = "code-server=4.114.0";
const NODE = "nodejs=22";
/** It holds an Electron, the runtime of desktop editors, which no registry has by itself. */
const ELECTRON_APPLICATION = "pgadmin4-desktop=9.11";
const CONDA_FORGE = ["--override-channels", "-c", "conda-forge"];
/**
 * The first is an ES module, with which the extension host deadlocks on that Electron.
 * No test needs the others, and they would take the cores from the agents.
 */
const UNWANTED_EXTENSIONS =
  /^(github|git$|emmet|npm$|merge-conflict|debug-|ms-vscode|microsoft-|terminal-suggest|tunnel-|extension-editing|configuration-editing|markdown-language|markdown-math|mermaid|grunt|gulp|jake)/;
const WINDOWS = process.platform === "win32";

export function fail(message) {
  console.error(message);
  process.exit(1);
}

/** Ends this script too if the program fails. */
export function run(program, args, options = {}) {
  const { status, error } = spawnSync(program, args, { cwd: ROOT, stdio: "inherit", ...options });
  if (error) fail(`Could not run ${program}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

const temporaryFolders = [];
process.on("exit", () => {
  for (const folder of temporaryFolders) rmSync(folder, { recursive: true, force: true });
});

/** It lasts until this process exits, as `run` makes it do on a failure. */
export function temporaryFolder(prefix) {
  const folder = mkdtempSync(prefix);
  temporaryFolders.push(folder);
  return folder;
}

export function onPath(name) {
  const names = WINDOWS ? [`${name}.exe`, `${name}.cmd`] : [name];
  return (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => names.map((file) => join(folder, file)))
    .find((path) => existsSync(path));
}

/** A folder of `.tools`, which conda-forge fills the first time. */
function fetched(name, argumentsOf, prepare = () => {}) {
  const folder = join(TOOLS, name);
  const stamp = join(folder, ".handbell-fetched");
  if (existsSync(stamp)) return folder;
  if (!onPath("micromamba")) fail(`This needs micromamba, to fetch ${name}. See https://mamba.readthedocs.io`);
  console.log(`Fetching ${name}…`);
  rmSync(folder, { recursive: true, force: true });
  run("micromamba", ["create", "-y", "-q", "-p", folder, ...CONDA_FORGE, ...argumentsOf()]);
  prepare(folder);
  writeFileSync(stamp, "");
  return folder;
}

export function canGetCodeServer() {
  return !WINDOWS && (existsSync(join(TOOLS, "code-server")) || onPath("micromamba") !== undefined);
}

/** Its own launcher splits arguments at spaces, so it is not used. */
const entryOfCodeServer = (folder) => join(folder, "share/code-server/out/node/entry.js");

/** The command line of conda-forge's code-server. */
export function codeServer() {
  const folder = fetched("code-server", () => [CODE_SERVER]);
  return [join(folder, "bin/node"), entryOfCodeServer(folder)];
}

/** The script that starts a code-server which can run on `electron()`. TypeScript's service is too heavy for every test. */
export function testEditor({ withTypeScript = false } = {}) {
  const isUnwanted = (name) => UNWANTED_EXTENSIONS.test(name) || (!withTypeScript && /^typescript-language/.test(name));
  const prune = (folder) => {
    const extensions = join(folder, "share/code-server/lib/vscode/extensions");
    for (const name of readdirSync(extensions).filter(isUnwanted)) rmSync(join(extensions, name), { recursive: true });
  };
  return entryOfCodeServer(
    fetched(withTypeScript ? "test-editor-with-typescript" : "test-editor", () => [CODE_SERVER], prune),
  );
}

export function electron() {
  // By its address, since the application's Python half does not resolve and is not needed.
  const address = () => {
    const { stdout } = spawnSync("micromamba", ["search", ...CONDA_FORGE, ELECTRON_APPLICATION], { encoding: "utf8" });
    return [/^\s*URL\s+(\S+)/m.exec(stdout)?.[1] ?? fail(`conda-forge has no ${ELECTRON_APPLICATION}.`)];
  };
  return join(fetched("electron", address), "usr/pgadmin4/bin/pgadmin4");
}

export function windowsNode() {
  return join(
    fetched("windows-node", () => ["--platform", "win-64", NODE]),
    "node.exe",
  );
}

/** The program of desktop VS Code, which is downloaded once. */
export async function desktopEditor() {
  const { downloadAndUnzipVSCode } = await import("@vscode/test-electron");
  return downloadAndUnzipVSCode({ cachePath: join(TOOLS, "vscode") });
}

/** This Node if it is new enough for pi, vsce and the hub; else conda-forge's. */
export function recentNode() {
  if (process.versions.node.localeCompare(MINIMUM_NODE, "en", { numeric: true }) >= 0) return process.execPath;
  if (WINDOWS || !(existsSync(join(TOOLS, "node")) || onPath("micromamba")))
    fail(`This needs Node.js ${MINIMUM_NODE} or later, or micromamba to fetch one.`);
  return join(
    fetched("node", () => [NODE]),
    "bin/node",
  );
}

/** Installs a folder's packages unless those of its lock file are there. */
export function installPackages(folder) {
  const stamp = join(folder, "node_modules", ".handbell-installed");
  const lock = createHash("sha256")
    .update(readFileSync(join(folder, "package-lock.json")))
    .digest("hex");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === lock) return;
  const npm = process.env.npm_execpath ? [process.execPath, process.env.npm_execpath] : ["npm"];
  // Under `npm install -g`, every npm below inherits that it is global.
  const flags = ["--global=false", "--include=dev", "--no-audit", "--no-fund", "--loglevel=error"];
  // OpenCode's install script runs it, which would make folders in the developer's own home.
  const scratch = temporaryFolder(join(tmpdir(), "handbell-install-"));
  const folders = ["CONFIG", "DATA", "CACHE", "STATE"].map((kind) => [`XDG_${kind}_HOME`, scratch]);
  const env = folder === ROOT ? process.env : { ...process.env, ...Object.fromEntries(folders) };
  run(npm[0], [...npm.slice(1), "ci", ...flags], { cwd: folder, env });
  writeFileSync(stamp, lock);
}

export function findChromium() {
  const onMac = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome";
  const found = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"].map(onPath).find(Boolean);
  return process.env.HANDBELL_CHROMIUM ?? found ?? (existsSync(onMac) ? onMac : undefined);
}

/** The tests drive a browser and start an sshd, and agents under test run ripgrep. Only root can install them unasked. */
export function installSystemPrograms({ withWine = false } = {}) {
  const found = {
    git: onPath("git"),
    ...(!WINDOWS && { ripgrep: onPath("rg") }),
    ...(process.platform === "linux" && {
      "chromium-headless-shell": findChromium(),
      "git-lfs": onPath("git-lfs"),
      "git-crypt": onPath("git-crypt"),
      "openssh-server": existsSync("/usr/sbin/sshd"),
      // Electron is linked to it, even where it opens no window.
      "libgtk-3-0": spawnSync("/sbin/ldconfig", ["-p"], { encoding: "utf8" }).stdout?.includes("libgtk-3.so.0") ?? true,
    }),
    ...(withWine && {
      wine: onPath("wine"),
      wine64: onPath("wine"),
      "gcc-mingw-w64-x86-64-win32": onPath("x86_64-w64-mingw32-gcc"),
    }),
  };
  const missing = Object.keys(found).filter((name) => !found[name]);
  if (missing.length === 0) return;
  if (process.getuid?.() !== 0 || !onPath("apt-get"))
    fail(`The tests need ${missing.join(" and ")}. Install that, and run them again.`);
  const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
  run("apt-get", ["update", "-qq"], { env });
  run("apt-get", ["install", "-y", "-qq", "--no-install-recommends", ...missing, "fonts-dejavu-core"], {
    env,
    stdio: ["ignore", "ignore", "inherit"],
  });
}
