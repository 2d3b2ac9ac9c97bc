import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { patch, codexRig as rig, script } from "../../support/rigs/codex";
import { type World, worldPerTest } from "../../support/world";

describe("codex: the hold", () => {
  let world: World;
  worldPerTest([rig], (created) => {
    world = created;
  });
  const rule = "Prices are in cents.";
  const applying = (text) => `tools.apply_patch(${JSON.stringify(text)})`;
  beforeEach(async () => {
    world.write("AGENTS.yaml", `context:\n  - content: ${rule}\n    match: ["src/*.ts"]\n`);
    await world.json(["connect", "codex"]);
  });

  /** Makes the call twice, and gives the request between them, with whether `path` was there by then. */
  const twice = (phrase: string, call, path: string) => {
    const { promise, resolve } = Promise.withResolvers<{ raw: string; wasWritten: boolean }>();
    const retry = ({ raw }) => {
      resolve({ raw, wasWritten: world.read(path) !== undefined });
      return { calls: [call] };
    };
    world.model.on(phrase, { calls: [call] }, retry, { text: `Finished: ${phrase}` });
    return promise;
  };

  it("covers every file of a patch, and reaches a model whose script swallows the reason", async () => {
    world.write("old.txt", "a\n");
    const both = patch(
      "*** Add File: notes.md",
      "+x",
      "*** Update File: old.txt",
      "*** Move to: src/a.ts",
      "@@",
      "-a",
      "+b",
    );
    const between = twice("Move it", script(`await Promise.allSettled([${applying(both)}]);`), "notes.md");

    await world.run("codex", ["exec", "--skip-git-repo-check", "-"], { input: "Move it" });

    const { raw, wasWritten } = await between;
    assert.deepEqual([raw.includes(rule), wasWritten, world.read("src/a.ts")], [true, false, "b\n"]);
  });

  it("covers a model without code mode, and a patch given to the shell in another folder @full", async () => {
    mkdirSync(join(world.project, "src"));
    const heredoc = `cd src && apply_patch <<'END'\n${patch("*** Add File: b.ts", "+x")}\nEND`;
    for (const [path, call] of Object.entries({
      "src/a.ts": { name: "apply_patch", input: patch("*** Add File: src/a.ts", "+x") },
      "src/b.ts": { name: "exec_command", input: { cmd: heredoc } },
    })) {
      const between = twice(`Add ${path}`, call, path);
      await world.run("codex", ["exec", "--skip-git-repo-check", "--model=gpt-5.5", "-"], { input: `Add ${path}` });
      const { raw, wasWritten } = await between;
      assert.deepEqual([raw.includes(rule), wasWritten, world.read(path)], [true, false, "x\n"]);
    }
  });

  it("fires once in a session that is both connected and launched, and again after a compaction @full", async () => {
    const { id } = await world.json(["start", "codex", "--detach"]);
    for (const name of ["a", "b"]) {
      const write = patch(`*** Add File: src/${name}.ts`, "+x");
      const between = twice(`Write ${name}`, script(`await ${applying(write)}.catch(() => {});`), `src/${name}.ts`);
      await world.json(["send", id, `Write ${name}`]);
      const { raw, wasWritten } = await between;
      assert.deepEqual([raw.split(rule).length - 1, wasWritten], [1, false]);
      await world.screenShows(id, `Finished: Write ${name}`);
      await world.json(["send", id, "/compact"]);
      await world.screenShows(id, "Context compacted");
    }
  });
});
