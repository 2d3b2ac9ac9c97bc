import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { referencePages } from "../../scripts/reference";
import { AGENTS } from "../../src/agents";
import { PROJECT } from "../support/tools";

describe("the manual", () => {
  const read = (path: string) => readFileSync(join(PROJECT, path), "utf8");
  const pages = [
    "README.md",
    ...readdirSync(join(PROJECT, "docs"), { recursive: true }).map((path) => `docs/${path}`),
  ].filter((path) => path.endsWith(".md"));

  it("has the reference that the source gives", () => {
    for (const [path, text] of Object.entries(referencePages()))
      assert.equal(read(path), text, `Run "npm run docs" for ${path}.`);
  });

  it("links only to pages and headings that exist", () => {
    const anchorsIn = (path: string) =>
      [...read(path).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
        heading
          .toLowerCase()
          .replace(/[^\w -]/g, "")
          .replaceAll(" ", "-"),
      );
    const broken = pages.flatMap((page) =>
      [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)]
        .filter(([, path, anchor]) => {
          const target = path ? join(dirname(page), path) : page;
          return !existsSync(join(PROJECT, target)) || (anchor && !anchorsIn(target).includes(anchor));
        })
        .map(([link]) => `${page}: ${link}`),
    );
    assert.deepEqual(broken, []);
  });

  it("names only commands that exist", () => {
    const titles = JSON.parse(read("package.json")).contributes.commands.map(({ title }) => title.replace("…", ""));
    const named = pages.flatMap((page) =>
      [...read(page).matchAll(/\*\*Handbell: ([^*…]+)…?\*\*/g)].map(([, title]) => title),
    );
    assert.deepEqual([named.length > 0, named.filter((title) => !titles.includes(title))], [true, []]);
  });

  it("gives each agent's lowest version", () => {
    const row = AGENTS.map(({ program }) => program.lowestVersion).join(" | ");
    assert.ok(read("docs/reference/agents.md").includes(`| Lowest version | ${row} |`), row);
  });
});
