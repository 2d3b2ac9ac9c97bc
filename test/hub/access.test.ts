import assert from "node:assert/strict";
import { hubRequests } from "../../src/protocol/messages";
import { mockRig } from "../support/rigs/mock";
import { heldReply } from "../support/scripted-model";
import { tasksIn } from "../support/tasks";
import { until } from "../support/until";
import { type World, worldForSteps } from "../support/world";

/** Valid for every request that is not open to anyone, and about nothing that exists. */
const PARAMETERS = {
  id: "none",
  agent: "none",
  cwd: "/none",
  path: "/none",
  to: "/none",
  name: "none",
  text: "none",
  option: "1",
  changes: {},
  folders: [],
  paths: [],
  definitions: [],
  muted: true,
  allow: true,
  approved: true,
  paused: true,
};

describe("who may ask the hub", () => {
  let world: World;
  const pids = { task: 0, session: 0 };
  let asTask: object;
  worldForSteps([mockRig], async (created) => {
    world = created;
    world.model.on("Hold on", heldReply().step);
    const { id } = await tasksIn(world).spawn("Hold on");
    await until("the model to be asked", () => world.model.requests.length > 0);
    pids.task = (await world.ask("task", { id })).pid;
    asTask = { env: { HANDBELL_LAUNCH: JSON.parse(world.read(`../.handbell/tasks/${id}/task.json`)).keeper } };
    pids.session = (await world.json(["start", "claude", "--detach"])).owner.pid;
  });

  for (const [caller, closedLevels] of Object.entries({
    task: ["all-but-tasks", "agent-with-grant", "person"],
    session: ["agent-with-grant", "person"],
  })) {
    it(`refuses a ${caller} each request that is not open to it, and no other of those that it checks`, async () => {
      const hub = await world.hub();
      await hub.request("hello", { env: world.env, pid: pids[caller] });

      for (const [method, { access }] of Object.entries(hubRequests).filter(([, one]) => one.access.to !== "anyone")) {
        const outcome = await hub.request(method, PARAMETERS).then(
          () => "done",
          ({ kind }) => kind,
        );
        assert.equal(outcome === "refused", closedLevels.includes(access.to), `${method} was ${outcome}`);
      }
    });
  }

  it("exits with 3 when a task's shell searches, connects, disconnects or stops the hub", async () => {
    for (const args of [["search", "hold"], ["connect"], ["disconnect"], ["hub", "stop"]])
      assert.equal((await world.cli(args, asTask)).code, 3, args.join(" "));
  });
});
