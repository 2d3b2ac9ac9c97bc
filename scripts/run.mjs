// Behind every npm script: sets up what is missing, then does the job.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import {
  codeServer,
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

function runTool(name, command, toolArgs, { env = process.env, node = recentNode() } = {}) {
  const { bin } = JSON.parse(readFileSync(join(ROOT, "node_modules", name, "package.json"), "utf8"));
  const PATH = [dirname(node), process.env.PATH].join(delimiter);
  run(node, [join(ROOT, "node_modules", name, bin[command] ?? bin), ...toolArgs], { env: { ...env, PATH } });
}

const build = (target = HERE) => run(process.execPath, ["esbuild.mjs", target]);

function pack(target = HERE) {
  build(target);
  const flags = ["--no-dependencies", "--allow-missing-repository", "--no-rewrite-relative-links"];
  runTool("@vscode/vsce", "vsce", ["package", ...flags, "--target", target, "--out", vsixFor(target)]);
}

/** Packages the extension, and gives a clean environment that says where it and the editor are. */
function preparedEnvironment() {
  const editor = codeServer();
  pack();
  const home = mkdtempSync(join(tmpdir(), "handbell-tests-"));
  process.on("exit", () => rmSync(home, { recursive: true, force: true }));
  const { PATH, DISPLAY, HANDBELL_TEST_DESKTOP } = process.env;
  return {
    ...{ HOME: home, LANG: "C.UTF-8", PATH, DISPLAY, HANDBELL_TEST_DESKTOP },
    ...{
      HANDBELL_TEST_VSIX: vsix,
      HANDBELL_TEST_CODE_SERVER: JSON.stringify(editor),
      HANDBELL_CHROMIUM: findChromium(),
    },
  };
}

const jobs = {
  build,

  package() {
    if (args.some((arg) => arg !== "--all")) fail("Usage: npm run package [-- --all]");
    if (args.length > 0 && process.platform === "win32")
      fail("Windows loses the execute bit that macOS's build needs. Package there for Windows alone.");
    // This platform's comes last, so that dist/ is left fit to run here.
    for (const target of args.length > 0 ? TARGETS.filter((other) => other !== HERE) : []) pack(target);
    pack();
  },

  bench() {
    for (const folder of ["bench", "test/agent-clis"]) installPackages(join(ROOT, folder));
    installSystemPrograms();
    run(recentNode(), ["--import", "tsx", "bench/main.ts", ...args], { env: preparedEnvironment() });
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

  test() {
    installSystemPrograms();
    installPackages(join(ROOT, "test/agent-clis"));
    const env = preparedEnvironment();
    const all = args.some((arg) => arg.includes("test/")) ? [] : ["--parallel", "--jobs=3", "test/**/*.test.ts"];
    runTool("mocha", "mocha", [...all, ...args], { env });
  },
};

if (!Object.hasOwn(jobs, job)) fail(`Usage: run.mjs ${Object.keys(jobs).join("|")}`);
installPackages(ROOT);
jobs[job]();
