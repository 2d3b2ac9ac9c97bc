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
  rmSync,
  symlinkSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";

export const PROJECT = resolve(__dirname, "../..");
/** Codex behaves differently with a home in the system's temporary folder. Windows may give a short name, as `RUNNER~1`. */
export const SCRATCH = realpathSync.native(process.platform === "win32" ? tmpdir() : "/var/tmp");
const AGENT_PACKAGES = join(PROJECT, "test/agent-clis/node_modules");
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
const staged = new Map<string, Tools>();

/** The programs that a test runs. To run an agent's package as another user, root copies them to where anyone can read. */
export function toolsFor(unprivilegedPackage?: string): Tools {
  if (!unprivilegedPackage || process.getuid?.() !== 0) return ownTools;
  if (!staged.has(unprivilegedPackage)) staged.set(unprivilegedPackage, stage(unprivilegedPackage));
  return staged.get(unprivilegedPackage);
}

function stage(name: string): Tools {
  const root = mkdtempSync(join(SCRATCH, "handbell-tools-"));
  process.on("exit", () => rmSync(root, { recursive: true, force: true }));
  const copy = (from, ...to) => cpSync(from, join(root, ...to), { recursive: true, dereference: true });
  copy(ownTools.dist, "dist");
  copy(process.execPath, "bin", "node");
  const prefix = dirname(dirname(process.execPath));
  for (const [, library] of execFileSync("ldd", [process.execPath], { encoding: "utf8" }).matchAll(/=> (\S+)/g)) {
    if (library.startsWith(prefix)) copy(library, "lib", basename(library));
  }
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
  return {
    node: join(root, "bin/node"),
    dist: join(root, "dist"),
    agentBin: join(root, "agents"),
    compileCache,
    user: NOBODY,
  };
}
