import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import {
  chmodSync,
  chownSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  symlinkSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { makeQuickNode, wantsQuickNode } from "./quick-node";

export const PROJECT = resolve(__dirname, "../..");
/** Codex behaves differently with a home in the system's temporary folder. Windows may give a short name, as `RUNNER~1`. */
export const SCRATCH = realpathSync.native(process.platform === "win32" ? tmpdir() : "/var/tmp");
const AGENT_PACKAGES = join(process.env.HANDBELL_TEST_AGENTS ?? join(PROJECT, "test/agent-clis"), "node_modules");
const NOBODY = { uid: 65534, gid: 65534 };

export interface Tools {
  node: string;
  dist: string;
  agentBin: string;
  /** Shared by the tests of one run, since a large agent spends much of its start compiling. */
  compileCache?: string;
  user?: { uid: number; gid: number };
}

const ownTools: Tools = {
  node: process.execPath,
  dist: join(PROJECT, "dist"),
  agentBin: join(AGENT_PACKAGES, ".bin"),
  compileCache: process.env.NODE_COMPILE_CACHE,
};

/** The programs that a test runs. To run an agent's package as another user, root copies them to where anyone can read. */
export function toolsFor(unprivilegedPackage?: string): Tools {
  if (!unprivilegedPackage || process.getuid?.() !== 0) {
    if (!wantsQuickNode) return ownTools;
    const quick = madeOnce("quick-node", (folder) => makeQuickNode(process.execPath, folder));
    return { ...ownTools, node: join(quick, "node") };
  }
  const root = madeOnce("unprivileged", (folder) => stage(unprivilegedPackage, folder));
  return {
    node: join(root, wantsQuickNode ? "quick/node" : "bin/node"),
    dist: join(root, "dist"),
    agentBin: join(root, "agents"),
    compileCache: join(root, "cache"),
    user: NOBODY,
  };
}

let sharedFolder = process.env.HANDBELL_TEST_SHARED;

/** A folder that all workers of a run share, which the first to need it fills. */
export function madeOnce(name: string, fill: (folder: string) => void): string {
  if (!sharedFolder) {
    sharedFolder = mkdtempSync(join(SCRATCH, "handbell-shared-"));
    process.on("exit", () => rmSync(sharedFolder, { recursive: true, force: true }));
  }
  chmodSync(sharedFolder, 0o755);
  const link = join(sharedFolder, name);
  if (!existsSync(link)) {
    const folder = mkdtempSync(`${link}-`);
    fill(folder);
    // Of two workers that both filled one, the later wins, and the other's stays whole.
    symlinkSync(folder, `${folder}.link`);
    renameSync(`${folder}.link`, link);
  }
  return realpathSync(link);
}

function stage(name: string, root: string) {
  const copy = (from, ...to) => cpSync(from, join(root, ...to), { recursive: true, dereference: true });
  copy(ownTools.dist, "dist");
  const node = copyNode(root);
  if (wantsQuickNode) makeQuickNode(node, join(root, "quick"));
  const { bin, optionalDependencies } = JSON.parse(readFileSync(join(AGENT_PACKAGES, name, "package.json"), "utf8"));
  // The agent is bundled but for its native modules, without which it would run commands with no terminal.
  for (const needed of [name, ...Object.keys(optionalDependencies ?? {})]) {
    if (existsSync(join(AGENT_PACKAGES, needed))) copy(join(AGENT_PACKAGES, needed), "node_modules", needed);
  }
  mkdirSync(join(root, "agents"));
  for (const [command, script] of Object.entries<string>(bin)) {
    symlinkSync(join(root, "node_modules", name, script), join(root, "agents", command));
  }
  chmodSync(root, 0o755);
  const compileCache = join(root, "cache");
  mkdirSync(compileCache);
  chownSync(compileCache, NOBODY.uid, NOBODY.gid);
}

/** Copies this Node, with the libraries that it brought, and gives the copy's path. */
export function copyNode(root: string): string {
  cpSync(process.execPath, join(root, "bin/node"));
  const prefix = dirname(dirname(process.execPath));
  for (const [, library] of execFileSync("ldd", [process.execPath], { encoding: "utf8" }).matchAll(/=> (\S+)/g)) {
    if (library.startsWith(prefix)) cpSync(realpathSync(library), join(root, "lib", basename(library)));
  }
  return join(root, "bin/node");
}

/** An Electron, run as desktop editors run their extensions. */
export function electronRuntime() {
  assert.ok(process.env.HANDBELL_TEST_ELECTRON, "Run this through npm test, which fetches Electron.");
  return { program: realpathSync(process.env.HANDBELL_TEST_ELECTRON), env: { ELECTRON_RUN_AS_NODE: "1" } };
}
