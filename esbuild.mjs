import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const dist = "dist";
/** The platforms whose native files are included: this one, the one named, or `all`. */
const target = process.argv[2] ?? `${process.platform}-${process.arch}`;
const { version } = JSON.parse(readFileSync("package.json", "utf8"));

/** `src/agents/AGENT/NAME-main.ts` runs inside that agent, and becomes `AGENT-NAME.js`. */
const insideAgents = readdirSync("src/agents", { recursive: true })
  .filter((path) => path.endsWith("-main.ts"))
  .map((path) => [path.replace(/-main\.ts$/, "").replace(/[\\/]/, "-"), join("src/agents", path)]);

/** So that a bundle which writes no file, such as the hook's, does not load what this package needs. */
const droppedIfUnused = {
  name: "dropped-if-unused",
  setup: (bundler) =>
    bundler.onResolve({ filter: /^write-file-atomic$/ }, ({ path }) => ({
      path: fileURLToPath(import.meta.resolve(path)),
      sideEffects: false,
    })),
};

/** Otherwise every file that imports the editor's API makes its own copy of it, which was most of the time to load. */
const oneCopyOfApi = {
  name: "one-copy-of-api",
  setup(bundler) {
    bundler.onResolve({ filter: /^vscode$/ }, ({ path, namespace }) =>
      namespace === "api" ? { path, external: true } : { path, namespace: "api" },
    );
    bundler.onLoad({ filter: /./, namespace: "api" }, () => ({ contents: 'export * from "vscode"' }));
  },
};

/** Libraries load these at once, and most commands use none of them. */
const builtInsOnFirstUse = {
  name: "built-ins-on-first-use",
  setup(bundler) {
    const filter = /^(node:)?(child_process|crypto|fs\/promises|readline)$/;
    bundler.onResolve({ filter }, ({ path, namespace }) =>
      namespace === "deferred" ? { path, external: true } : { path, namespace: "deferred" },
    );
    // As a prototype, since an import copies only what a module has of its own.
    bundler.onLoad({ filter: /./, namespace: "deferred" }, ({ path }) => ({
      contents: `module.exports = Object.create(new Proxy({}, {
        get: (_, name) => (name === "__esModule" ? undefined : require("${path}")[name]) }))`,
    }));
  },
};

const common = {
  bundle: true,
  platform: "node",
  format: "cjs",
  target: "node22",
  mainFields: ["module", "main"],
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 500,
  outdir: dist,
  external: ["node-pty"],
  // Its "module" field names a file that the package does not hold.
  alias: { "@xterm/headless": "@xterm/headless/lib-headless/xterm-headless.js" },
  plugins: [droppedIfUnused, oneCopyOfApi],
  logLevel: "warning",
};

rmSync(dist, { recursive: true, force: true });
await build({ ...common, entryPoints: { cli: "src/cli/launcher-main.ts" }, banner: { js: "#!/usr/bin/env node" } });
await build({
  ...common,
  plugins: [...common.plugins, builtInsOnFirstUse],
  entryPoints: { commands: "src/cli/main.ts", "first-listing": "src/hub/first-listing-main.ts" },
});
await build({
  ...common,
  entryPoints: {
    extension: "src/extension.ts",
    hook: "src/cli/hook-main.ts",
    "unattended-writes": "src/cli/unattended-writes-main.ts",
    gate: "src/cli/gate-main.ts",
    mcp: "src/cli/mcp-main.ts",
    uninstall: "src/cli/uninstall-main.ts",
    "handbell-hub": "src/hub/main.ts",
    "handbell-reader": "src/transcripts/reading/main.ts",
    "usage-rows": "src/transcripts/usage/usage-rows.ts",
    rulebook: "src/context/rules/rulebook.ts",
    "handbell-keeper": "src/keeper/main.ts",
    ...Object.fromEntries(insideAgents),
  },
});
await build({
  ...common,
  platform: "browser",
  format: "iife",
  target: "es2024",
  outdir: join(dist, "page"),
  entryPoints: ["main.ts", "page.css", "usage-main.ts", "usage.css", "race-main.ts", "race.css"].map(
    (name) => `src/editor/reading/page/${name}`,
  ),
});
chmodSync(join(dist, "cli.js"), 0o755);

// node-pty finds its native files by path, so it is copied and not bundled.
const prebuilds = target === "all" ? "prebuilds" : `prebuilds/${target}`;
const natives = existsSync(join("node_modules/node-pty", prebuilds)) ? prebuilds : "build/Release";
// Handbell installs itself on other machines, which may be of any of these systems.
const ofHosts = ["linux", "darwin"].flatMap((system) => [`prebuilds/${system}-x64`, `prebuilds/${system}-arm64`]);
for (const part of new Set(["package.json", "LICENSE", "lib", natives, ...ofHosts])) {
  const filter = (path) => !/\.(pdb|map|test\.js)$/.test(path);
  cpSync(join("node_modules/node-pty", part), join(dist, "node_modules/node-pty", part), { recursive: true, filter });
}

// The copy in the state folder must not take its module type from a package.json above it.
writeFileSync(join(dist, "package.json"), '{ "type": "commonjs" }\n');
writeFileSync(join(dist, "build.json"), `${JSON.stringify({ version, builtAt: Date.now() })}\n`);
