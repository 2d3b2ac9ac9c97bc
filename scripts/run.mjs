// Behind every npm script: sets up what is missing, then does the job.
import { cpSync, existsSync, readFileSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { unlinkTemporaryClone } from "./git-install.mjs";
import { writeLayerRules } from "./layers.mjs";
import { writePackagedManual } from "./packaged-manual.mjs";
import { OLDEST_AGENTS_SUITE, suiteFor, WINE_SUITE } from "./suites.mjs";
import {
  desktopEditor,
  electron,
  fail,
  findChromium,
  installPackages,
  installSystemPrograms,
  ROOT,
  recentNode,
  run,
  temporaryFolder,
  testEditor,
  windowsNode,
} from "./toolchain.mjs";

const [job, ...args] = process.argv.slice(2);
const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const HERE = `${process.platform}-${process.arch}`;
const TARGETS = ["linux", "darwin", "win32"].flatMap((system) => [`${system}-x64`, `${system}-arm64`]);
const vsixFor = (target) => join(ROOT, `handbell-${target}-${version}.vsix`);
const vsix = vsixFor(HERE);
const AGENTS = join(ROOT, "test/agent-clis");
const OLDEST_AGENTS = join(AGENTS, "oldest");
const PACKAGED_PARTS = [".vscodeignore", "package.json", "LICENSE", "api", "dist", "media"];
const MAX_WORKERS = 8;
/** All that tests inherit: what opens a window, and what Windows needs to start a program. */
const INHERITED = ["PATH", "DISPLAY", "XAUTHORITY", "SystemRoot", "ComSpec", "PATHEXT", "TEMP", "TMP"];

function runTool(name, command, toolArgs, { env = process.env, node = recentNode(), cwd = ROOT } = {}) {
  const { bin } = JSON.parse(readFileSync(join(ROOT, "node_modules", name, "package.json"), "utf8"));
  const PATH = [dirname(node), process.env.PATH].join(delimiter);
  run(node, [join(ROOT, "node_modules", name, bin[command] ?? bin), ...toolArgs], { env: { ...env, PATH }, cwd });
}

function build(target = HERE) {
  run(process.execPath, ["esbuild.mjs", target]);
  run(process.execPath, ["scripts/notices.mjs"]);
}

function pack(target = HERE) {
  build(target);
  const flags = ["--no-dependencies", "--allow-missing-repository", "--readme-path", writePackagedManual(ROOT)];
  // The scan for secrets is slow, and only a package that is handed on needs it.
  if (job !== "package") flags.push("--allow-package-all-secrets", "--allow-package-env-file");
  // vsce lists every file before it ignores any, and the checkout holds whole editors and agents.
  const cwd = temporaryFolder(join(tmpdir(), "handbell-package-"));
  for (const part of PACKAGED_PARTS) cpSync(join(ROOT, part), join(cwd, part), { recursive: true });
  runTool("@vscode/vsce", "vsce", ["package", ...flags, "--target", target, "--out", vsixFor(target)], { cwd });
}

/** A clean environment with a scratch home. */
function cleanEnvironment() {
  const home = temporaryFolder(join(tmpdir(), "handbell-tests-"));
  const inherited = Object.fromEntries(INHERITED.map((name) => [name, process.env[name]]));
  return { ...inherited, HOME: home, USERPROFILE: home, LANG: "C.UTF-8" };
}

/** Installs the agents and the editor, packages the extension, and gives a clean environment that says where they are. */
async function preparedEnvironment() {
  installSystemPrograms();
  installPackages(AGENTS);
  const isLinux = process.platform === "linux";
  const editors = {
    ...(isLinux && {
      HANDBELL_TEST_EDITOR: testEditor(),
      HANDBELL_TEST_EDITOR_WITH_TYPESCRIPT: testEditor({ withTypeScript: true }),
      HANDBELL_TEST_ELECTRON: electron(),
    }),
    HANDBELL_TEST_DESKTOP: process.env.HANDBELL_TEST_DESKTOP || !isLinux ? await desktopEditor() : undefined,
  };
  pack();
  return { ...cleanEnvironment(), ...editors, HANDBELL_TEST_VSIX: vsix, HANDBELL_CHROMIUM: findChromium() };
}

const namesFiles = args.some((arg) => /test[\\/]/.test(arg));

/** Runs the suite, or instead the files that are named on the command line. */
function runTests(suite, env) {
  // Tests spend a third of their time waiting, so there is one more worker than there are cores.
  const workers = ["--parallel", `--jobs=${Math.min(availableParallelism() + 1, MAX_WORKERS)}`];
  const shared = temporaryFolder(join(process.platform === "win32" ? tmpdir() : "/var/tmp", "handbell-shared-"));
  runTool("mocha", "mocha", [...(namesFiles ? [] : [...workers, ...suite]), ...args], {
    env: {
      ...env,
      HANDBELL_TEST_SHARED: shared,
      HANDBELL_TEST_QUICK_NODE: "1",
      NODE_COMPILE_CACHE: join(env.HOME, "compiled"),
    },
  });
}

const jobs = {
  build,

  /** What npm runs before it packs, or installs from git. One tarball serves every platform. */
  prepare() {
    build("all");
    // So that an editor's Biome has its rules after an install.
    writeLayerRules(ROOT);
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
    installPackages(join(ROOT, "bench"));
    const env = { ...(await preparedEnvironment()), HANDBELL_BENCH_NODE: process.execPath };
    run(recentNode(), ["--import", "tsx", "bench/main.ts", ...args], { env });
  },

  lint() {
    writeLayerRules(ROOT);
    runTool("@biomejs/biome", "biome", ["ci", "--error-on-warnings", "--colors=off", "."], { node: process.execPath });
    for (const project of [".", "src/editor/reading/page"])
      runTool("typescript", "tsc", ["-p", project], { node: process.execPath });
  },

  docs() {
    run(recentNode(), ["--import", "tsx", "scripts/write-reference.ts"]);
  },

  start() {
    const isDemo = args.includes("--demo");
    if (isDemo) installPackages(AGENTS);
    pack();
    const script = isDemo ? "scripts/demo.ts" : "scripts/start.mjs";
    run(recentNode(), [
      ...(isDemo ? ["--import", "tsx"] : []),
      script,
      vsix,
      ...args.filter((arg) => arg !== "--demo"),
    ]);
  },

  "test:fast"() {
    build();
    runTests(suiteFor("fast", process.platform), cleanEnvironment());
  },

  async test() {
    runTests(suiteFor("usual", process.platform), await preparedEnvironment());
  },

  async "test:full"() {
    const env = await preparedEnvironment();
    installPackages(OLDEST_AGENTS);
    if (process.platform === "linux") {
      installSystemPrograms({ withWine: true });
      env.HANDBELL_TEST_WINDOWS_NODE = windowsNode();
    }
    runTests(suiteFor("full", process.platform), env);
    if (namesFiles || process.platform === "win32") return;
    if (process.platform === "linux") runTests(WINE_SUITE, env);
    console.log("Now with the lowest supported version of each agent.");
    await jobs["test:oldest"]();
  },

  async "test:oldest"() {
    const env = await preparedEnvironment();
    installPackages(OLDEST_AGENTS);
    runTests(OLDEST_AGENTS_SUITE, { ...env, HANDBELL_TEST_AGENTS: OLDEST_AGENTS });
  },
};

if (!Object.hasOwn(jobs, job)) fail(`Usage: run.mjs ${Object.keys(jobs).join("|")}`);
// `prepare` also runs at the end of every install, and must not start another.
if (job !== "prepare" || !existsSync(join(ROOT, "node_modules/esbuild"))) installPackages(ROOT);
await jobs[job]();
