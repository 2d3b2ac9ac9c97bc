import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join, posix } from "node:path";
import * as fc from "fast-check";
import { compileGlob } from "../../src/context/rules/globs";
import { parseScopedMarkdown } from "../../src/context/rules/markdown-rules";
import { Rulebook } from "../../src/context/rules/rulebook";
import { contextSettings } from "../../src/protocol/context-settings";
import { scratchFolderPerTest } from "../support/scratch";

const stringOf = (units: string[], maxLength: number) =>
  fc.string({ unit: fc.constantFrom(...units), minLength: 1, maxLength });
const isName = (name: string) => name !== "." && name !== "..";
const joined = (name: fc.Arbitrary<string>) =>
  fc.array(name, { minLength: 1, maxLength: 3 }).map((names) => names.join("/"));

/** What the manual says that each piece of a pattern means. */
const PIECES = {
  a: "a",
  b: "b",
  ".": "\\.",
  "*": "[^/]*",
  "?": "[^/]",
  "[ab]": "[ab]",
  "[!a]": "[^a/]",
  "{a,bb}": "(a|bb)",
};
const patternOf = (pieces: string[]) =>
  joined(
    fc.oneof(
      { weight: 3, arbitrary: stringOf(pieces, 3).filter((name) => isName(name) && !name.includes("**")) },
      { weight: 1, arbitrary: fc.constant("**") },
    ),
  );
const pattern = patternOf(Object.keys(PIECES));
const path = joined(stringOf(["a", "b", "."], 2).filter(isName));
const paths = fc.array(path, { minLength: 1, maxLength: 40, size: "max" });

function shouldMatch(glob: string, subject: string): boolean {
  const names = glob
    .split("/")
    .map((name, index, all) =>
      name === "**"
        ? `(/[^/]+)${index === all.length - 1 ? "+" : "*"}`
        : `/${name.replace(/\[.*?\]|\{.*?\}|./g, (piece) => PIECES[piece])}`,
    );
  return new RegExp(`^${names.join("")}$`).test(`/${subject}`);
}

describe("matching rules to files", () => {
  const scratch = scratchFolderPerTest();
  const SIGNS = [..."ab/.*?[]{}()!^,-+@#|$\\ é😀", "**", "[[:alpha:]]", "{1..3}"];

  it("gives any pattern the meaning that the manual does", async () => {
    const property = fc.property(pattern, paths, (glob, subjects) =>
      assert.deepEqual(
        subjects.filter(compileGlob(glob).matches),
        subjects.filter((subject) => shouldMatch(glob, subject)),
      ),
    );
    await fc.assert(property, { seed: 7, numRuns: 1000 });
  });

  it("takes any text for a pattern, and matches nothing with one that it complains of", async () => {
    const property = fc.property(stringOf(SIGNS, 10), path, (text, subject) => {
      const { matches, error, warning } = compileGlob(text);
      const hasMatched = matches(subject) || matches(text);
      assert.ok(!(hasMatched && (error || warning)));
    });
    await fc.assert(property, { seed: 7, numRuns: 5000 });
  });

  it("names any file, and no other, once its special characters are escaped", async () => {
    const odd = joined(stringOf([..."ab.?[]{}()!^,-+@#|$ é😀"], 6).filter(isName));
    const property = fc.property(odd, odd, (file, other) => {
      const { matches } = compileGlob(file.replace(/[?[\]{}]/g, "\\$&"));
      assert.deepEqual([matches(file), matches(other)], [true, other === file]);
    });
    await fc.assert(property, { seed: 7, numRuns: 2000 });
  });

  it("reads a pattern of Claude's or Cursor's as git reads it in .gitignore", async () => {
    const env = { PATH: process.env.PATH, HOME: scratch.path, GIT_CONFIG_NOSYSTEM: "1" };
    const git = (args: string[], input = "") => spawnSync("git", args, { cwd: scratch.path, env, input });
    git(["init"]);
    const edge = fc.constantFrom("", "", "/");
    const line = fc.tuple(edge, patternOf(["a", "b", "*", "?", "[ab]"]), edge).map((parts) => parts.join(""));
    const property = fc.property(line, paths, (text, subjects) => {
      scratch.write(".gitignore", text);
      const ignored = String(git(["check-ignore", "--stdin"], subjects.join("\n")).stdout).match(/.+/g) ?? [];
      for (const [format, key] of Object.entries({ claude: "paths", cursor: "globs" })) {
        const place = { source: "/rule", base: "/", format };
        const [rule] = parseScopedMarkdown(place, format, `---\n${key}: "${text}"\n---\nA rule`).rules;
        assert.deepEqual(subjects.filter(rule.matches), [...ignored]);
      }
    });
    await fc.assert(property, { seed: 7, numRuns: 150 });
  });

  it("gives a file the rules of the folders above it that match and do not exclude it, outermost first", async () => {
    const FOLDERS = [".", "a", "a/b", "b"];
    const rule = fc.record({
      match: fc.array(pattern, { maxLength: 2 }),
      exclude: fc.array(pattern, { maxLength: 1 }),
      on: fc.subarray(["read", "edit", "create"], { minLength: 1 }),
    });
    const files = fc.tuple(...FOLDERS.map(() => fc.array(rule, { maxLength: 3 })));
    const property = fc.property(files, paths, fc.constantFrom("read", "edit", "create"), (all, subjects, on) => {
      const rules = FOLDERS.flatMap((folder, place) => {
        const context = all[place].map((entry, index) => ({ content: `${folder} ${index}`, ...entry }));
        scratch.write(join(folder, "AGENTS.yaml"), JSON.stringify({ context }));
        return context.map((entry) => ({ ...entry, folder }));
      });
      const book = new Rulebook(() => contextSettings.parse({}).formats);
      for (const subject of subjects.filter((one) => !FOLDERS.includes(one))) {
        const due = rules.filter(({ folder, match, exclude, on: actions }) => {
          const below = posix.relative(folder, subject);
          const any = (globs: string[]) => globs.some((glob) => shouldMatch(glob, below));
          return (
            !below.startsWith("../") && actions.includes(on) && (match.length === 0 || any(match)) && !any(exclude)
          );
        });
        assert.deepEqual(
          book.contextOf(join(scratch.path, subject), scratch.path, { on }).map(({ content }) => content),
          due.map(({ content }) => content),
        );
      }
    });
    await fc.assert(property, { seed: 7, numRuns: 40 });
  });
});
