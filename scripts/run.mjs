// Behind every npm script: sets up what is missing, then does the job.
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { unlinkTemporaryClone } from "./git-install.mjs";
import { suiteFor } from "./suites.mjs";
import {
  codeServer,
  desktopEditor,
  fail,
  findChromium,
  installPackages,
  installSystemPrograms,
  ROOT,
  recentNode,
  run,
} from "./toolchain.mjs";

const [job, ...args] = process.argv.slice(2);
const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const HERE = `${process.platform}-${process.arch}`;
const TARGETS = ["linux", "darwin", "win32"].flatMap((system) => [`${system}-x64`, `${system}-arm64`]);
const vsixFor = (target) => join(ROOT, `handbell-${target}-${version}.vsix`);
const vsix = vsixFor(HERE);
/** All that tests inherit: what opens a window, and what Windows needs to start a program. */
const INHERITED = ["PATH", "DISPLAY", "XAUTHORITY", "SystemRoot", "ComSpec", "PATHEXT", "TEMP", "TMP"];

function runTool(name, command, toolArgs, { env = process.env, node = recentNode() } = {}) {
  const { bin } = JSON.parse(readFileSync(join(ROOT, "node_modules", name, "package.json"), "utf8"));
  const PATH = [dirname(node), process.env.PATH].join(delimiter);
  run(node, [join(ROOT, "node_modules", name, bin[command] ?? bin), ...toolArgs], { env: { ...env, PATH } });
}

function build(target = HERE) {
  run(process.execPath, ["esbuild.mjs", target]);
  run(process.execPath, ["scripts/notices.mjs"]);
}

function pack(target = HERE) {
  build(target);
  const flags = ["--no-dependencies", "--allow-missing-repository", "--no-rewrite-relative-links"];
  runTool("@vscode/vsce", "vsce", ["package", ...flags, "--target", target, "--out", vsixFor(target)]);
}

/** Packages the extension, and gives a clean environment that says where it and the editor are. */
async function preparedEnvironment() {
  const isLinux = process.platform === "linux";
  const editors = {
    HANDBELL_TEST_CODE_SERVER: isLinux ? JSON.stringify(codeServer()) : undefined,
    HANDBELL_TEST_DESKTOP: process.env.HANDBELL_TEST_DESKTOP || !isLinux ? await desktopEditor() : undefined,
  };
  pack();
  const home = mkdtempSync(join(tmpdir(), "handbell-tests-"));
  process.on("exit", () => rmSync(home, { recursive: true, force: true }));
  return {
    ...Object.fromEntries(INHERITED.map((name) => [name, process.env[name]])),
    ...{ HOME: home, USERPROFILE: home, LANG: "C.UTF-8" },
    ...{ ...editors, HANDBELL_TEST_VSIX: vsix, HANDBELL_CHROMIUM: findChromium() },
  };
}

const jobs = {
  build,

  /** What npm runs before it packs, or installs from git. One tarball serves every platform. */
  prepare() {
    build("all");
    unlinkTemporaryClone();
  },

  package() {
    if (args.some((arg) => arg !== "--all")) fail("Usage: npm run package [-- --all]");
    if (args.length > 0 && process.platform === "win32")
      fail("Windows loses the execute bit that macOS's build needs. Package there for Windows alone.");
    // This platform's comes last, so that dist/ is left fit to run here.
    for (const target of args.length > 0 ? TARGETS.filter((other) => other !== HERE) : []) pack(target);
    pack();
  },

  async bench() {
    for (const folder of ["bench", "test/agent-clis"]) installPackages(join(ROOT, folder));
    installSystemPrograms();
    run(recentNode(), ["--import", "tsx", "bench/main.ts", ...args], { env: await preparedEnvironment() });
  },

  lint() {
    runTool("@biomejs/biome", "biome", ["ci", "--error-on-warnings", "--colors=off", "."], { node: process.execPath });
    for (const project of [".", "src/editor/page"])
      runTool("typescript", "tsc", ["-p", project], { node: process.execPath });
  },

  start() {
    const isDemo = args.includes("--demo");
    if (isDemo) installPackages(join(ROOT, "test/agent-clis"));
    pack();
    const script = isDemo ? "scripts/demo.ts" : "scripts/start.mjs";
    run(recentNode(), [
      ...(isDemo ? ["--import", "tsx"] : []),
      script,
      vsix,
      ...args.filter((arg) => arg !== "--demo"),
    ]);
  },

  async test() {
    installSystemPrograms();
    installPackages(join(ROOT, "test/agent-clis"));
    const env = await preparedEnvironment();
    const all = args.some((arg) => /test[\\/]/.test(arg))
      ? []
      : ["--parallel", "--jobs=3", ...suiteFor(process.platform)];
    runTool("mocha", "mocha", [...all, ...args], { env: { ...env, NODE_COMPILE_CACHE: join(env.HOME, "compiled") } });
  },
};

if (!Object.hasOwn(jobs, job)) fail(`Usage: run.mjs ${Object.keys(jobs).join("|")}`);
// `prepare` also runs at the end of every install, and must not start another.
if (job !== "prepare" || !existsSync(join(ROOT, "node_modules/esbuild"))) installPackages(ROOT);
await jobs[job]();
