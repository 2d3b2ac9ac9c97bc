import assert from "node:assert/strict";
import { chmodSync, existsSync, readdirSync, renameSync, rmSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { MAX_FILE_BYTES } from "../../src/checkout/turns/checkout-scanner";
import { pruneCheckpoints } from "../../src/checkout/turns/pruning";
import { changedFilesOf, notesOn, unifiedDiffOf } from "../../src/checkout/turns/turn-changes";
import { LINES, type Project, pictureOf, projectPerTest, write } from "./project";
import { RecordedProject } from "./recorded-project";

describe("turns and undo", () => {
  let project: Project;
  let turns: RecordedProject;
  projectPerTest((created) => {
    project = created;
    turns = new RecordedProject(created);
  });
  const put = (files) => write(project.checkout, files);
  const pathsOf = ({ changes }) =>
    changes.map(({ path, isAuthorUnknown }) => `${path}${isAuthorUnknown ? "?" : ""}`).sort();
  const edited = (from: string, to: string) => project.read("a.txt").replace(from, to);

  it("takes out and puts back every kind of change, and leaves the user's repository alone", async () => {
    put({ "untracked.txt": "mine\r\n", ".gitattributes": "* text=auto eol=lf\n", '-odd \n"name*': "1" });
    project.git(project.checkout, "add", "untracked.txt");
    const [before, gitBefore] = [pictureOf(project.checkout), pictureOf(turns.at(".git"))];

    const turn = await turns.turn("one", () => {
      put({ "untracked.txt": "theirs\r\n", "logo.bin": "\0b", "new/deep/file": "new", '-odd \n"name*': "2" });
      renameSync(turns.at("old.txt"), turns.at("renamed.txt"));
      rmSync(turns.at("sub"), { recursive: true });
      symlinkSync("a.txt", turns.at("sub"));
      chmodSync(turns.at("a.txt"), 0o755);
    });
    const after = pictureOf(project.checkout);
    await turns.undo(turn);

    assert.deepEqual(pictureOf(project.checkout), before);
    assert.deepEqual(pictureOf(turns.at(".git")), gitBefore);
    project.collectGarbage();
    await turns.redo(turn);
    assert.deepEqual(pictureOf(project.checkout), after);
    const diff = await unifiedDiffOf(turns.recorder.storeNamed(turn.store), turn.changes);
    for (const line of ["rename to renamed.txt", "new mode 100755", "+theirs\r", "Binary files"])
      assert.ok(diff.includes(line), `${line} in ${diff}`);
  });

  it("keeps what was done since, and changes nothing at a conflict, an unsaved file or a stale plan", async () => {
    const turn = await turns.turn("one", () => put({ "a.txt": edited("one", "ONE"), "old.txt": "new\n" }));
    put({ "a.txt": edited("seven", "SEVEN"), "old.txt": "newer\n" });
    const asItIs = pictureOf(project.checkout);
    await assert.rejects(turns.undo(turn), /Nothing was changed.*changed again in:\s+old.txt$/s);
    assert.deepEqual(pictureOf(project.checkout), asItIs);

    turns.unsaved.add(turns.at("a.txt"));
    await assert.rejects(turns.undo(turn, { files: ["a.txt"] }), /Save or revert.*a.txt$/s);
    turns.unsaved.clear();
    const { digest } = await turns.undo(turn, { files: ["a.txt"], isDryRun: true });
    put({ "a.txt": edited("five", "FIVE") });
    await assert.rejects(turns.undo(turn, { files: ["a.txt"], digest }), /changed meanwhile/);

    await turns.undo(turn, { files: ["a.txt"] });
    assert.equal(project.read("a.txt"), LINES.replace("five", "FIVE").replace("seven", "SEVEN"));
    assert.equal(project.read("old.txt"), "newer\n");
  });

  it("credits each change to its author where turns overlap, and leaves one of unknown origin unless asked", async () => {
    for (const owner of ["one", "two"]) await turns.begin(owner);
    await turns.byTool("one", "a.txt", edited("one", "ONE"));
    await turns.byCommand("two", () => put({ "a.txt": edited("four", "FOUR") }));
    await turns.byCommand("one", () => turns.byUser("a.txt", edited("seven", "SEVEN")));
    await turns.byCommand("one", () => turns.byCommand("two", () => put({ whose: "?" })));
    const [one, two] = [await turns.end("one"), await turns.end("two")];
    assert.deepEqual([one, two].map(pathsOf), [
      ["a.txt", "whose?"],
      ["a.txt", "whose?"],
    ]);

    assert.deepEqual((await turns.undo(one)).unknown, ["whose"]);
    assert.equal(project.read("a.txt"), LINES.replace("four", "FOUR").replace("seven", "SEVEN"));
    assert.equal(project.read("whose"), "?");
    await turns.undo(one, { withUnknown: true });
    assert.equal(existsSync(turns.at("whose")), false);
  });

  it("does not let a save hide what a running command has changed, nor blame a turn for one that has ended", async () => {
    for (const owner of ["one", "two"]) await turns.begin(owner);
    await turns.byTool("two", "old.txt", "new\n");
    await turns.end("two");
    await turns.byCommand("one", async () => {
      put({ "a.txt": edited("one", "ONE") });
      utimesSync(turns.at("a.txt"), new Date(), new Date(Date.now() + 2));
      await turns.byUser("a.txt", edited("seven", "SEVEN"), { isSlow: false });
    });

    assert.deepEqual(turns.recorder.excusesOf("one").changedByOthers, [turns.at("old.txt")]);
    assert.deepEqual((await turns.recorder.changedSoFar("one")).doubtful, [turns.at("a.txt")]);
    assert.deepEqual(pathsOf(await turns.end("one")), ["a.txt?"]);
  });

  it("undoes a move under both names, and nothing that it could not write down", async () => {
    const turn = await turns.turn("one", () => {
      renameSync(turns.at("old.txt"), turns.at("renamed.txt"));
      chmodSync(turns.at("a.txt"), 0o755);
    });
    assert.deepEqual(
      changedFilesOf(turn).map(({ kind }) => kind),
      ["mode only", "moved away", "moved here"],
    );
    assert.deepEqual((await turns.undo(turn, { files: ["renamed.txt"] })).files, ["old.txt", "renamed.txt"]);

    turns = new RecordedProject(project, () => {});
    const [record] = turns.turnLog.of("one");
    rmSync(project.state.file("turns"), { recursive: true });
    write(project.state.path, { turns: "" });
    await assert.rejects(turns.redo(record), /Nothing was changed.*cannot write/);
    assert.equal(project.read("old.txt"), "old\n");
  });

  it("says what a checkpoint lacks, and what undo does not do to commits and branches", async () => {
    put({ "secret.env": "old", "out/built.js": "built" });
    const turn = await turns.turn("one", async () => {
      await turns.byTool("one", "secret.env", "new");
      put({ huge: Buffer.alloc(MAX_FILE_BYTES + 1), "old.txt": "new\n" });
      project.git(project.checkout, "commit", "-qm", "By the agent", "old.txt");
    });
    assert.deepEqual(pathsOf(turn), ["old.txt"]);
    assert.match((await turns.undo(turn)).notes.join("\n"), /over 10 MB.*huge.*ignores.*secret.env.*the commits stay/s);
    assert.equal(project.git(project.checkout, "log", "-1", "--format=%s").trim(), "By the agent");

    const next = await turns.turn("one", () => {
      project.git(project.checkout, "switch", "-qc", "other");
      put({ ".gitignore": "" });
    });
    assert.match(notesOn(next).join(), /from main to other/);
    await turns.undo(next);
    assert.deepEqual([project.read("secret.env"), project.read("out/built.js")], ["new", "built"]);
  });

  it("loses no file that came from an ignored place, and brings a private one back private", async () => {
    put({ "secret.env": "SECRET", "key.pem": "key", "local.txt": "1", "../patterns": "local.txt\n" });
    chmodSync(turns.at("key.pem"), 0o600);
    project.git(project.checkout, "config", "core.excludesFile", turns.at("../patterns"));
    await turns.turn("one", () => {});

    const turn = await turns.turn("one", () => {
      renameSync(turns.at("secret.env"), turns.at("env.bak"));
      rmSync(turns.at("key.pem"));
      put({ "local.txt": "2" });
      project.git(project.checkout, "init", "-q", "nested");
    });
    turns = new RecordedProject(project);
    const { files, notes } = await turns.undo(turn);

    assert.deepEqual([files, project.read("env.bak")], [["key.pem"], "SECRET"]);
    assert.equal(statSync(turns.at("key.pem")).mode & 0o777, 0o600);
    assert.match(notes.join("\n"), /not shown or undone: nested\/.*undo leaves them: env.bak/s);
  });

  it("says so if stored files were deleted, and stores them anew for the next turn", async () => {
    const turn = await turns.turn("one", () => put({ "old.txt": "new\n" }));
    const objects = join(turns.recorder.storeNamed(turn.store).folder, "objects");
    for (const name of readdirSync(objects)) rmSync(join(objects, name), { recursive: true });
    await assert.rejects(turns.undo(turn), /checkpoint's files have been deleted/);

    await turns.undo(await turns.turn("one", () => put({ "sub/new": "", "a.txt": "new\n" })), {
      files: ["a.txt", "sub"],
    });
    assert.equal(project.read("a.txt"), LINES);
  });

  it("lets the agent go on with no checkpoint where there is no repository, no git or no time", async () => {
    const reasonOf = async (owner: string, folder: string, patienceMs = 60_000) => {
      await turns.recorder.begin(owner, folder, "A prompt", patienceMs);
      return (await turns.end(owner)).noCheckpoint;
    };
    assert.match(await reasonOf("one", project.folder), /not in a git repository/);
    assert.match(await reasonOf("two", project.checkout, 0), /in time/);
    await turns.recorder.watch(project.checkout).look();
    project.env.PATH = project.folder;
    assert.match(await reasonOf("three", project.checkout), /could not be stored.*git/i);
    await assert.rejects(turns.undo(turns.turnLog.of("three")[0]), /Turn 1 has no checkpoint/);
  });

  it("undoes a turn that an earlier hub recorded, and one that it left open only when asked", async () => {
    await turns.turn("one", () => put({ "old.txt": "new\n" }));
    for (const owner of ["two", "three"]) await turns.begin(owner);
    put({ meanwhile: "x" });

    turns = new RecordedProject(project);
    await turns.recorder.goOn("two", 60_000);
    assert.deepEqual(pathsOf(await turns.end("two")), ["meanwhile?"]);
    await turns.undo(turns.turnLog.of("one")[0]);
    assert.equal(project.read("old.txt"), "old\n");
    await turns.turn("three", () => {});
    assert.match(notesOn(turns.turnLog.of("three")[0]).join(), /stopped before the turn ended/);
  });

  it("prunes old turns and the versions that only they need, and a large store's older half", async () => {
    const made = [];
    for (const text of ["1", "2", "3"]) made.push(await turns.turn("one", () => put({ "old.txt": text })));
    const objects = join(turns.recorder.storeNamed(made[0].store).folder, "objects");
    const holds = (version: string) => existsSync(join(objects, version.slice(7, 9), version.slice(9)));
    turns.turnLog.save(Object.assign(made[0], { endedAt: Date.now() - 15 * 86_400_000 }));

    await pruneCheckpoints(turns, { keepDays: 14, graceMs: -2000 });
    assert.deepEqual(
      made.map(({ changes }) => holds(changes[0].before)),
      [false, true, true],
    );
    await pruneCheckpoints(turns, { keepDays: 14, graceMs: -2000, maxBytes: 1 });

    assert.deepEqual(turns.turnLog.of("one"), [made[2]]);
    assert.equal(readdirSync(project.state.file("turns"), { recursive: true }).length, 2);
    await turns.undo(made[2]);
    assert.equal(project.read("old.txt"), "2");
  });

  for (const [numRuns, tier] of [
    [5, ""],
    [80, " @full"],
  ]) {
    it(`undoes and redoes random edits of several writers as a model of them says${tier}`, async function () {
      this.timeout(600_000);
      const edit = fc.record({
        by: fc.constantFrom("one", "two", "user"),
        slot: fc.nat(5),
        isCommand: fc.boolean(),
        endsTurn: fc.boolean(),
      });
      const deeds = fc.array(fc.nat(), { minLength: 1, maxLength: 4 });
      const property = fc.asyncProperty(fc.array(edit, { minLength: 3, maxLength: 8 }), deeds, playAgainstModel);
      // Shrinking would take many minutes.
      await fc.assert(property, { numRuns, endOnFailure: true });
    });
  }

  /** Two files have three slots each, far enough apart to merge. Every edit gives a slot a value that none has had. */
  async function playAgainstModel(edits, picks: number[]) {
    let slots = Array.from({ length: 6 }, (_, slot) => `start ${slot}`);
    const fileOf = (slot: number) => (slot < 3 ? "first" : "second");
    const textOf = (file: string) =>
      slots
        .flatMap((value, slot) => (fileOf(slot) === file ? `${value}\nafter ${slot}\nbetween ${slot}\n` : []))
        .join("");
    const isAsModelled = () =>
      assert.deepEqual(
        ["first", "second"].map((file) => project.read(file)),
        ["first", "second"].map(textOf),
      );
    put({ first: textOf("first"), second: textOf("second") });
    const [open, ended] = [new Map(), []];
    const end = async (by: string) => {
      ended.push({ record: await turns.end(by), steps: open.get(by) });
      open.delete(by);
    };
    for (const [index, { by, slot, isCommand, endsTurn }] of edits.entries()) {
      if (by !== "user" && !open.has(by)) await turns.begin(by).then(() => open.set(by, []));
      open.get(by)?.push({ slot, before: slots[slot], after: `edit ${index}` });
      slots[slot] = `edit ${index}`;
      const [file, text] = [fileOf(slot), textOf(fileOf(slot))];
      if (by === "user") await turns.byUser(file, text);
      else await (isCommand ? turns.byCommand(by, () => put({ [file]: text })) : turns.byTool(by, file, text));
      if (endsTurn && by !== "user") await end(by);
    }
    for (const by of [...open.keys()]) await end(by);

    const without = (steps) =>
      steps.reduceRight(
        (now, { slot, before, after }) => (now?.[slot] === after ? now.with(slot, before) : undefined),
        slots,
      );
    const undone = [];
    for (const pick of picks) {
      const [turn] = ended.splice(pick % ended.length, 1);
      if (!turn) break;
      const expected = without(turn.steps);
      if (expected) {
        await turns.undo(turn.record);
        undone.push({ ...turn, slots });
        slots = expected;
      } else await assert.rejects(turns.undo(turn.record), /changed again/);
      isAsModelled();
    }
    for (const turn of undone.reverse()) {
      await turns.redo(turn.record);
      slots = turn.slots;
      isAsModelled();
    }
  }
});
