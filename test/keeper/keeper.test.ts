import assert from "node:assert/strict";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { StateFolder } from "../../src/platform/state-folder";
import { mockRig } from "../support/rigs/mock";
import { type World, worldPerTest } from "../support/world";

describe("a keeper", () => {
  let world: World;
  worldPerTest([mockRig], (created) => {
    world = created;
  });

  // Any user of a Windows machine can connect in this way.
  it("tells nothing to a connection that only reads, not even the last screen", async () => {
    const { id, owner } = await world.json(["start", "claude", "--detach"]);
    const heard = text(connect(new StateFolder(world.stateFolder).socket(owner.keeper)));
    await world.screenShows(id, "❯");

    await world.json(["stop", id]);

    assert.equal(await heard, "");
  });
});
