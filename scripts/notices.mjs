// Writes the licences of the libraries inside dist/, which must go wherever it goes.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { fail, ROOT } from "./toolchain.mjs";

/** What the bundler does not meet: node-pty is copied, and it and minimatch come with others built in. */
const UNSEEN = ["node-pty", "node-addon-api", "brace-expansion", "balanced-match", "@isaacs/nonrecursive-glob-match"];
/** These are published without the licence file of the repository that they share with another. */
const LICENCE_KEPT_IN = {
  "@xterm/headless": "node_modules/@xterm/addon-unicode11",
  "@xterm/addon-serialize": "node_modules/@xterm/addon-unicode11",
};
const HEADING = `Handbell includes the libraries below, each under its own licence.
For Windows, node-pty brings conpty.dll and OpenConsole.exe from https://github.com/microsoft/terminal,
which are copyright Microsoft Corporation, under the same MIT terms as node-pty.`;

async function bundledPackages() {
  const sources = readdirSync(join(ROOT, "src"), { recursive: true }).filter((path) => path.endsWith(".ts"));
  const { metafile } = await build({
    stdin: {
      contents: sources.map((path) => `require(${JSON.stringify(`./src/${path}`)});`).join("\n"),
      resolveDir: ROOT,
    },
    absWorkingDir: ROOT,
    bundle: true,
    platform: "node",
    external: ["vscode", "node-pty"],
    preserveSymlinks: true,
    metafile: true,
    write: false,
    logLevel: "error",
  });
  return Object.keys(metafile.inputs).flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []);
}

/** Its licence files, or failing those the end of its README, from the copyright line on. */
function licencesIn(folder) {
  const read = (names) =>
    readdirSync(folder)
      .filter((file) => names.test(file))
      .map((file) => readFileSync(join(folder, file), "utf8").trim());
  const files = read(/^(licen[cs]e|copying|notice|thirdpartynotices)/i);
  return files.length > 0 ? files : read(/^readme/i).flatMap((text) => /^Copyright .*/ms.exec(text)?.[0] ?? []);
}

function noticeOf(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(ROOT, folder, "package.json"), "utf8"));
  const texts = licencesIn(join(ROOT, LICENCE_KEPT_IN[name] ?? folder));
  if (texts.length === 0) fail(`${name} is bundled, but has no licence to pass on.`);
  return [`${name} ${version} (${license})`, ...texts].join("\n\n");
}

const folders = [...UNSEEN.map((name) => `node_modules/${name}`), ...(await bundledPackages())];
const notices = [...new Set(folders)].map(noticeOf).sort();
writeFileSync(
  join(ROOT, "dist/THIRD-PARTY-NOTICES.txt"),
  `${[HEADING, ...notices].join(`\n\n${"=".repeat(100)}\n`)}\n`,
);
