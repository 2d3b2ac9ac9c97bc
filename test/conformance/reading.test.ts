import assert from "node:assert/strict";
import { rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { isShown } from "../../src/protocol/conversation";
import { RIGS } from "../support/rigs";
import { claudeRig } from "../support/rigs/claude";
import { tasksIn } from "../support/tasks";
import { fullTierUnless } from "../support/tiers";
import { type World, worldPerTest } from "../support/world";

const TEXT = `one\n\ttwo\n${"filler\n".repeat(10)}last\n`;

for (const rig of RIGS) {
  describe(`${rig.agent}: reading`, () => {
    let world: World;
    worldPerTest([rig], (created) => {
      world = created;
    });
    const { read, edit, write, sleep } = rig.tools;
    const each = (...calls) => calls.map((call) => ({ calls: [call] }));

    it("reads, finds, exports and reviews a session, and forgets it once it is deleted", async () => {
      const [shared, made] = [world.write("shared.txt", TEXT), join(world.project, "made.txt")];
      const calls = each(read(shared), edit(shared, "one", "ONE"), edit(shared, "absent", "x"), write(made, "new\n"));
      world.model.on("Tidy the café", ...calls, ...each(sleep(0)), { text: "Renamed **parseInvoice**." });
      rig.tasks.permitEverything(world.home);
      await world.runOutside("Tidy the café");
      world.write(shared, TEXT.replace("one", "ONE").replace("last", "someone else's"));
      const [{ id, transcript }] = await world.json(["sessions"]);
      const hub = await world.hub();

      const entries = (await hub.request("conversation", { id })).page.entries.filter(isShown);
      assert.deepEqual(
        entries.map(({ kind, text, status }) => `${kind} ${text ?? status}`),
        [
          "prompt Tidy the café",
          ...["done", "done", "failed", "done", "done"].map((status) => `call ${status}`),
          "answer Renamed **parseInvoice**.",
        ],
      );
      assert.match(entries[1].output, /filler/);
      assert.match(entries[2].edits[0].hunks, /^@@ -1,\d \+1,\d @@\n-one\n\+ONE\n \ttwo/);
      assert.match(entries[5].subject, /node -e/);

      const [hit, ...others] = await world.json(["search", "invoice"]);
      assert.deepEqual(
        [hit.id, hit.agent, hit.title, hit.snippet, hit.offset, others],
        [id, rig.agent, "Tidy the café", "Renamed **parseInvoice**.", entries[6].offset, []],
      );
      assert.match((await world.cli(["search", "cafe"])).stdout, new RegExp(`Tidy the café\n.*\n  ${id}`));
      for (const path of [shared, made])
        assert.equal((await hub.request("sessionsThatChanged", { path }))[0].id, id, path);

      const { files, opaqueCalls } = await hub.request("changes", { id });
      assert.deepEqual(
        files.map(({ path }) => basename(path)),
        ["shared.txt", "made.txt"],
      );
      assert.equal(files[0].after, files[0].before.replace("one", "ONE"));
      assert.deepEqual([files[1].before, files[1].after], [null, "new\n"]);
      assert.match(opaqueCalls.first.at(-1), /node -e/);

      await hub.request("exportConversation", { id, to: join(world.project, "out.md") });
      assert.match(world.read("out.md"), /Tidy the café.*\n-one\n\+ONE\n.*Renamed \*\*parseInvoice\*\*/s);
      await assert.rejects(hub.request("exportConversation", { id, to: transcript.split("#")[0] }), /never writes/);

      assert.equal((await world.cli(["search", " "])).code, 2);

      if (rig.storage) await world.run(rig.agent, rig.storage.deleteArguments(id));
      else rmSync(transcript);
      assert.deepEqual(await world.json(["search", "invoice"]), []);
      assert.deepEqual(await hub.request("sessionsThatChanged", { path: made }), []);
    });

    it(`finds a task, and tells its changes from those of the task that resumed it${fullTierUnless(rig === RIGS[0])}`, async () => {
      rig.tasks.permitEverything(world.home);
      const tasks = tasksIn(world, ["--agent", rig.agent]);
      for (const name of ["first", "second"])
        world.model.on(`Make the ${name}`, ...each(write(join(world.project, name), "x\n")), {
          text: `Made ${name}ly.`,
        });
      const first = await tasks.run("Make the first");
      const second = await tasks.resume(first.id, "Make the second");
      await world.json(["hub", "stop"]);
      writeFileSync(join(world.stateFolder, "search.db"), "not a database ".repeat(1000));
      for (const suffix of ["-wal", "-shm"]) rmSync(join(world.stateFolder, `search.db${suffix}`), { force: true });
      world.handOver();

      const [hit] = await world.json(["search", "secondly"]);
      assert.deepEqual([hit.id, hit.task], [second.sessionId, second.id]);
      const hub = await world.hub();
      for (const [name, task] of Object.entries({ first, second })) {
        const { id } = await hub.request("sessionOfTask", { id: task.id });
        const { files } = await hub.request("changes", { id, task: task.id });
        assert.deepEqual(
          files.map(({ path }) => basename(path)),
          [name],
        );
      }
    });
  });
}

describe("reading what an agent's own subagent did", () => {
  let world: World;
  worldPerTest([claudeRig], (created) => {
    world = created;
  });

  it("counts its words and edits for the session that ran it", async () => {
    const path = join(world.project, "by-subagent.txt");
    claudeRig.tasks.permitEverything(world.home);
    world.model.on("Delegate it", { calls: [claudeRig.tools.subagent("Write of quokkas")] }, { text: "Delegated." });
    world.model.on("Write of quokkas", { calls: [claudeRig.tools.write(path, "x\n")] }, { text: "Written." });
    await world.runOutside("Delegate it");
    const [{ id }] = await world.json(["sessions"]);

    const [hit, ...others] = await world.json(["search", "quokkas"]);
    assert.deepEqual([hit.id, hit.title, others], [id, "Delegate it", []]);
    const hub = await world.hub();
    const { page } = await hub.request("conversation", { id: hit.subagent, around: hit.offset });
    assert.equal(page.entries.find(({ offset }) => offset === hit.offset).text, "Write of quokkas");
    assert.equal((await hub.request("sessionsThatChanged", { path }))[0].id, id);
    assert.equal((await hub.request("changes", { id })).files[0].path, path);
  });
});
