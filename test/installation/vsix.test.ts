import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { on } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { join, posix } from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { scratchFolderPerTest } from "../support/scratch";
import { PROJECT } from "../support/tools";

const TARGET = `${process.platform}-${process.arch}`;
const PREBUILDS = "dist/node_modules/node-pty/prebuilds/";
const NATIVE_FILES = {
  linux: ["pty.node"],
  darwin: ["pty.node", "spawn-helper"],
  win32: ["conpty.node", "conpty/OpenConsole.exe", "conpty/conpty.dll", "conpty_console_list.node"],
};
const NOTICES = "dist/THIRD-PARTY-NOTICES.txt";
const yauzl = createRequire(require.resolve("@vscode/vsce"))("yauzl");
const linksIn = (page: string) => [...page.matchAll(/\]\(([^)#]+)/g)].map(([, link]) => link);

describe("the VSIX", () => {
  const vsix = process.env.HANDBELL_TEST_VSIX;
  const manifest = readFileSync(join(PROJECT, "package.json"), "utf8");
  const modes = new Map<string, number>();
  const pages = new Map<string, string>();
  before(async () => {
    assert.ok(vsix, "Run this through npm test, which packages the extension.");
    const zip = await promisify(yauzl.fromBuffer)(readFileSync(vsix));
    for await (const [entry] of on(zip, "entry", { close: ["end"] })) {
      if (!entry.fileName.startsWith("extension/")) continue;
      const path = posix.relative("extension", entry.fileName);
      modes.set(path, entry.externalFileAttributes >>> 16);
      if (path.endsWith(".md")) pages.set(path, await text(await promisify(zip.openReadStream).call(zip, entry)));
    }
  });

  it("holds the native files of this platform and of those that a host may be, fit to run", () => {
    assert.deepEqual(
      [...modes.keys()].filter((path) => path.startsWith(PREBUILDS) || path.endsWith(".node")).sort(),
      [...new Set([TARGET, "linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64"])]
        .flatMap((target) => NATIVE_FILES[target.split("-")[0]].map((name) => `${PREBUILDS}${target}/${name}`))
        .sort(),
    );
    assert.deepEqual(
      [...modes].filter(([path, mode]) => path.endsWith(`${TARGET}/spawn-helper`) && (mode & 0o111) !== 0o111),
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

  it("has a page with no picture or link that VS Code would drop, which says how to open the manual", () => {
    const page = pages.get("readme.md");
    assert.deepEqual(
      linksIn(page).filter((link) => !link.startsWith("https://")),
      [],
    );
    assert.match(page, /Run \*\*Handbell: Open Manual\*\*/);
  });

  it("holds the manual, with every page and picture that it links to", () => {
    assert.ok(linksIn(pages.get("dist/manual/README.md")).includes("media/screenshot.png"));
    const targets = [...pages].flatMap(([path, page]) =>
      linksIn(page)
        .filter((link) => !link.startsWith("https://"))
        .map((link) => posix.join(posix.dirname(path), link)),
    );
    assert.deepEqual(
      targets.filter((path) => !modes.has(path)),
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

describe("the extension's page", () => {
  const scratch = scratchFolderPerTest();
  const pageWith = async ({ origin, repository }: { origin?: string; repository?: unknown }) => {
    scratch.write("README.md", "![A bell](bell.png)[Rules](docs/rules.md#globs) [Up](#top) [Web](https://example.com)");
    scratch.write("package.json", JSON.stringify({ repository }));
    execFileSync("git", ["init", "-q"], { cwd: scratch.path });
    if (origin) execFileSync("git", ["config", "remote.origin.url", origin], { cwd: scratch.path });
    return (await import("../../scripts/packaged-manual.mjs")).extensionPageOf(scratch.path);
  };
  const pointingAt = (address: string) =>
    `![A bell](${address}/raw/HEAD/bell.png)[Rules](${address}/blob/HEAD/docs/rules.md#globs) [Up](#top) [Web](https://example.com)`;

  it("points at the git remote, without its password", async () => {
    for (const origin of ["https://github.com/a/b", "git@github.com:a/b.git", "https://me:secret@github.com/a/b.git"])
      assert.equal(await pageWith({ origin }), pointingAt("https://github.com/a/b"));
  });

  it("prefers the repository that the manifest names", async () => {
    const url = "git+https://gitlab.com/a/b/c.git";
    for (const repository of [url, { type: "git", url }])
      assert.equal(
        await pageWith({ origin: "git@github.com:a/fork.git", repository }),
        pointingAt("https://gitlab.com/a/b/c/-"),
      );
  });

  it("has no pictures and plain text for links where the repository has no known address", async () => {
    for (const origin of [undefined, "/srv/handbell.git", "https://notgithub.com/a/b"])
      assert.equal(await pageWith({ origin }), "Rules [Up](#top) [Web](https://example.com)");
  });
});
