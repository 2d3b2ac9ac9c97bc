import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { basename, join } from "node:path";
import { RIGS } from "../support/rigs";
import { fullTierUnless } from "../support/tiers";
import { type World, worldPerTest } from "../support/world";

for (const rig of RIGS) {
  describe(`${rig.agent}: listing`, () => {
    let world: World;
    worldPerTest([rig], (created) => {
      world = created;
    });
    const workInAnotherHome = async () => {
      const elsewhere = join(world.root, "elsewhere");
      mkdirSync(elsewhere);
      rig.configure({ home: elsewhere, trusted: [world.project], modelUrl: world.model.url });
      world.handOver();
      const env = rig.homeVariables(elsewhere);
      await world.runOutside("Work in another home", rig, { env });
      return { elsewhere, env };
    };

    it("lists a session made elsewhere, with its real title, folder, model and tokens counted once", async () => {
      const reads = ["a.txt", "b.txt"].map((name) => rig.tools.read(world.write(name, "text\n")));
      world.model.on("Compare the two files", { calls: reads }, { text: "They are the same." });
      await world.runOutside("Compare the two files");

      const [session, ...others] = await world.json(["sessions"]);
      assert.deepEqual(others, []);
      const { agent, title, cwd, state, model, tokens } = session;
      assert.deepEqual(
        { agent, title, cwd, state, model, tokens },
        {
          agent: rig.agent,
          title: "Compare the two files",
          cwd: world.project,
          state: "idle",
          model: rig.model,
          tokens: 240,
        },
      );
      assert.ok(Math.abs(Date.now() - Date.parse(session.updatedAt)) < 120_000);
      const { rows } = await world.ask("usage", { by: "session", timeZone: "UTC" });
      assert.deepEqual(
        rows.map((row) => [row.key, row.cwd, row.input, row.output]),
        [[session.id, world.project, 200, 40]],
      );
    });

    it(`honours the agent's home variable, and adopts into that home from a caller who lacks it${fullTierUnless(rig === RIGS[0])}`, async () => {
      const { elsewhere, env } = await workInAnotherHome();

      assert.deepEqual(await world.json(["sessions"]), []);
      const [{ id, transcript }] = await world.json(["sessions"], { env });
      assert.ok(transcript.startsWith(join(elsewhere, rig.homeFolder)), transcript);

      world.model.on("Go on there", { text: "Still in the other home." });
      await world.json(["adopt", id, "--detach", "--prompt", "Go on there"]);
      await world.screenShows(id, "Still in the other home.");
      await world.json(["stop", id]);
      assert.match(world.readTranscript(transcript), /Still in the other home/);
    });

    it("lists a further config folder by the setting, and adopts from it with the user's own arguments @full", async () => {
      const { elsewhere } = await workInAnotherHome();
      const settings = { configFolders: [join(elsewhere, rig.homeFolder)], args: ["--model", rig.tasks.otherModel] };
      world.write(join(world.stateFolder, "config.json"), JSON.stringify({ agents: { [rig.agent]: settings } }));
      world.model.on("Go on there", ({ model }) => ({ text: `Answered by ${model}.` }));

      const { id } = await world.session({ title: "Work in another home" });
      await world.json(["adopt", id, "--detach", "--prompt", "Go on there"]);

      await world.screenShows(
        id,
        `Answered by ${basename(rig.keepsModelOnResume ? rig.model : rig.tasks.otherModel)}.`,
      );
    });
  });
}
