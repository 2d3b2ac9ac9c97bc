import assert from "node:assert/strict";
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { findingOnly } from "../support/doctor";
import { RIGS } from "../support/rigs";
import { fullTierUnless } from "../support/tiers";
import { type World, worldPerTest } from "../support/world";

function filesIn(folder: string) {
  const paths = readdirSync(folder, { recursive: true }).map((name) => join(folder, String(name)));
  return Object.fromEntries(
    paths.filter((path) => statSync(path).isFile()).map((path) => [path, readFileSync(path, "utf8")]),
  );
}

for (const rig of RIGS) {
  describe(`${rig.agent}: connecting`, () => {
    let world: World;
    worldPerTest([rig], (created) => {
      world = created;
    });

    const report = async () =>
      (await world.json(["doctor"], findingOnly(world, rig.agent))).find(({ agent }) => agent === rig.agent);

    it("connects once, says so in doctor, and disconnects without a trace", async () => {
      const home = join(world.home, rig.connectedFolder ?? rig.homeFolder);
      const before = filesIn(home);
      const [{ changed }] = await world.json(["connect", rig.agent]);
      assert.notDeepEqual(changed, []);
      assert.deepEqual(await world.json(["connect", rig.agent]), [{ agent: rig.agent, connected: true, changed: [] }]);
      const { connected, version } = await report();
      assert.equal(connected, true);
      assert.match(version, /^\d+\.\d+\.\d+$/);

      await world.json(["disconnect", rig.agent]);
      const after = filesIn(home);
      for (const path of new Set([...Object.keys(before), ...changed])) assert.equal(after[path], before[path], path);
      assert.deepEqual(
        Object.keys(after).filter((path) => /handbell/i.test(path.slice(home.length))),
        [],
      );
      assert.equal((await report()).connected, false);
    });

    for (const absence of ["no hub running", "Handbell deleted"]) {
      it(`runs as before with ${absence}${fullTierUnless(absence === "Handbell deleted" && !rig.needsConnection && !rig.isSparinglyTested)}`, async () => {
        await world.json(["connect", rig.agent]);
        await world.json(["hub", "stop"]);
        if (absence === "Handbell deleted") rmSync(world.stateFolder, { recursive: true });
        world.model.on("Run a tool", { calls: [rig.tools.sleep(0)] }, { text: "The tool has run." });

        const terminal = await world.openOutside();
        await terminal.submit("Run a tool");
        await terminal.shows("The tool has run.");
        assert.doesNotMatch(
          terminal.text.replaceAll(world.root, ""),
          /(hook|MCP).*(error|fail|issue)|(error|fail).*(hook|MCP)|ECONN|ENOENT/i,
        );
        assert.deepEqual(await world.processes(/handbell-hub/), []);
      });
    }
  });
}
