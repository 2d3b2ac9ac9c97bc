// Finds or fetches what the project needs. It runs on Node 20 before anything is installed, so it imports no package up here.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = join(dirname(fileURLToPath(import.meta.url)), "..");
export const TOOLS = join(ROOT, ".tools");
const MINIMUM_NODE = "22.19.0";
const CODE_SERVER = "code-server=4.114.0";
const CODE_SERVER_FOLDER = join(TOOLS, "code-server");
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

export function onPath(name) {
  const names = WINDOWS ? [`${name}.exe`, `${name}.cmd`] : [name];
  return (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => names.map((file) => join(folder, file)))
    .find((path) => existsSync(path));
}

export function canGetCodeServer() {
  return !WINDOWS && (existsSync(CODE_SERVER_FOLDER) || onPath("micromamba") !== undefined);
}

/** The command line of conda-forge's code-server. Its own launcher splits arguments at spaces, so it is not used. */
export function codeServer() {
  const entry = join(CODE_SERVER_FOLDER, "share/code-server/out/node/entry.js");
  if (!existsSync(entry)) {
    if (!onPath("micromamba")) fail("This needs micromamba, to fetch code-server. See https://mamba.readthedocs.io");
    console.log("Fetching code-server, which brings Node 22…");
    rmSync(CODE_SERVER_FOLDER, { recursive: true, force: true });
    run("micromamba", [
      "create",
      "-y",
      "-q",
      "-p",
      CODE_SERVER_FOLDER,
      "--override-channels",
      "-c",
      "conda-forge",
      CODE_SERVER,
    ]);
  }
  return [join(CODE_SERVER_FOLDER, "bin/node"), entry];
}

/** The program of desktop VS Code, which is downloaded once. */
export async function desktopEditor() {
  const { downloadAndUnzipVSCode } = await import("@vscode/test-electron");
  return downloadAndUnzipVSCode({ cachePath: join(TOOLS, "vscode") });
}

/** This Node if it is new enough for pi, vsce and the hub; else code-server's. */
export function recentNode() {
  if (process.versions.node.localeCompare(MINIMUM_NODE, "en", { numeric: true }) >= 0) return process.execPath;
  if (!canGetCodeServer()) fail(`This needs Node.js ${MINIMUM_NODE} or later, or micromamba to fetch one.`);
  return codeServer()[0];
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
  run(npm[0], [...npm.slice(1), "ci", ...flags], { cwd: folder });
  writeFileSync(stamp, lock);
}

export function findChromium() {
  const onMac = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome";
  const found = ["chromium", "chromium-browser", "google-chrome"].map(onPath).find(Boolean);
  return process.env.HANDBELL_CHROMIUM ?? found ?? (existsSync(onMac) ? onMac : undefined);
}

/** The tests drive a browser and start an sshd, and agents under test run ripgrep. Only root can install them unasked. */
export function installSystemPrograms() {
  const found = {
    git: onPath("git"),
    ...(!WINDOWS && { ripgrep: onPath("rg") }),
    ...(process.platform === "linux" && { chromium: findChromium(), "openssh-server": existsSync("/usr/sbin/sshd") }),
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
