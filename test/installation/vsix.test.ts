import assert from "node:assert/strict";
import { on } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { join, posix } from "node:path";
import { promisify } from "node:util";
import { PROJECT } from "../support/tools";

const TARGET = `${process.platform}-${process.arch}`;
const PREBUILDS = "dist/node_modules/node-pty/prebuilds/";
const NATIVE_FILES = {
  linux: ["pty.node"],
  darwin: ["pty.node", "spawn-helper"],
  win32: ["conpty.node", "conpty/OpenConsole.exe", "conpty/conpty.dll", "conpty_console_list.node"],
}[process.platform];
const NOTICES = "dist/THIRD-PARTY-NOTICES.txt";
const yauzl = createRequire(require.resolve("@vscode/vsce"))("yauzl");

describe("the VSIX", () => {
  const vsix = process.env.HANDBELL_TEST_VSIX;
  const manifest = readFileSync(join(PROJECT, "package.json"), "utf8");
  const modes = new Map<string, number>();
  before(async () => {
    assert.ok(vsix, "Run this through npm test, which packages the extension.");
    for await (const [entry] of on(await promisify(yauzl.open)(vsix), "entry", { close: ["end"] })) {
      if (entry.fileName.startsWith("extension/"))
        modes.set(posix.relative("extension", entry.fileName), entry.externalFileAttributes >>> 16);
    }
  });

  it("holds this platform's native files and no other's, fit to run", () => {
    assert.deepEqual(
      [...modes.keys()].filter((path) => path.startsWith(PREBUILDS) || path.endsWith(".node")).sort(),
      NATIVE_FILES.map((name) => `${PREBUILDS}${TARGET}/${name}`),
    );
    assert.deepEqual(
      [...modes].filter(([path, mode]) => path.endsWith("spawn-helper") && (mode & 0o111) !== 0o111),
      [],
    );
  });

  it("holds every file that its manifest names", () => {
    const named = manifest.match(/\b(dist|media)\/[\w/.-]+/g);
    assert.deepEqual(
      named.filter((path) => !modes.has(path)),
      [],
    );
  });

  it("is under 5 MB, with no sources, tests, maps or debugging symbols", () => {
    const needless = /^(src|test|bench|scripts|docs|node_modules|\.\w+)\/|\.(map|pdb|test\.js|tgz|vsix)$/;
    assert.deepEqual(
      [...modes.keys()].filter((path) => needless.test(path)),
      [],
    );
    assert.ok(statSync(vsix).size < 5e6);
  });

  it("passes on the licences of what is bundled, and of what that depends on", () => {
    assert.ok(modes.has(NOTICES));
    const notices = readFileSync(join(PROJECT, NOTICES), "utf8").split(/^={100}\n/m);
    for (const name of ["zod", "node-pty", "@xterm/headless", "markdown-it", "mdurl"])
      assert.match(notices.find((notice) => notice.startsWith(`${name} `)) ?? "", /Copyright/, name);
  });
});
