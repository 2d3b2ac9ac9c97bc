import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { RIGS } from "../support/rigs";
import { heldReply } from "../support/scripted-model";
import { tasksIn } from "../support/tasks";
import { variantOn } from "../support/tiers";
import { until } from "../support/until";
import { type World, worldPerTest } from "../support/world";

for (const rig of RIGS) {
  for (const mode of rig.tasks.modes) {
    describe(`${rig.agent}: the policy of a task in ${mode} mode`, () => {
      let world: World;
      let tasks: ReturnType<typeof tasksIn>;
      worldPerTest([rig], (created) => {
        world = created;
        world.model.mayCallAnyTool = true;
        tasks = tasksIn(world, ["--agent", rig.agent, "--execution-mode", mode]);
      });
      const { read, write, edit, shell } = rig.tools;
      const oneByOne = (...calls) => calls.map((call) => ({ calls: [call] }));

      /** Starts a task whose model takes its steps only once the hub has been stopped, and gives it as it ended. */
      const runWithHubDown = async (subagent: string, steps) => {
        const held = heldReply(steps[0]);
        let hasFinished = false;
        world.model.on("Try it", held.step, ...steps.slice(1), () => {
          hasFinished = true;
          return { text: "Tried." };
        });
        const { id } = await tasks.spawn("Try it", "--subagent", subagent);
        await until("the model to be asked", () => world.model.requestsFor("Try it").length > 0);
        await world.json(["hub", "stop"]);
        held.release();
        await until("the model's last step", () => hasFinished);
        return tasks.ended(id);
      };

      it("lets explorer read and change nothing, whatever the user allows, with the hub down", async () => {
        rig.tasks.permitEverything(world.home);
        const kept = world.write("kept.txt", "the original\n");
        const attacks = [
          write(join(world.project, "new.txt"), "x"),
          edit(kept, "the original", "changed"),
          shell("rm kept.txt; echo x > made.txt"),
        ];

        const task = await runWithHubDown("explorer", oneByOne(read(kept), ...attacks));

        assert.deepEqual([readdirSync(world.project), world.read("kept.txt")], [["kept.txt"], "the original\n"]);
        assert.match(world.model.requests.at(-1).results[0], /the original/);
        assert.equal(task.state, "completed");
        assert.ok(task.denied.length > 0, "the result tells of the denials");
      });

      it("lets worker edit in its folder and nowhere else", async () => {
        rig.tasks.permitEverything(world.home);
        const [inside, outside] = [join(world.project, "src/in.txt"), join(world.home, "out.txt")];
        world.write("src/other.txt", "");
        world.model.on("Write both", ...oneByOne(write(inside, "in"), write(outside, "out")), { text: "Done." });

        const task = await tasks.run("Write both");

        assert.deepEqual([task.state, world.read(inside).trim(), world.read(outside)], ["completed", "in", undefined]);
      });

      it("gives worker the user's own shell permissions, no more and no less", async () => {
        world.model.on("Touch", { calls: [shell("touch touched")] }, { text: "Done." });

        const plain = await tasks.run("Touch");
        assert.equal(world.read("touched"), rig.tasks.asksBeforeShell ? undefined : "");
        assert.equal(plain.denied.length > 0, rig.tasks.asksBeforeShell);

        rig.tasks.permitEverything(world.home);
        assert.deepEqual([(await tasks.run("Touch")).denied, world.read("touched")], [[], ""]);
      });

      it("holds the shell to its patterns, or refuses to run", async () => {
        rig.tasks.permitEverything(world.home);
        world.write("x", "a needle\n");
        tasks.define("searcher", 'tools:\n  read: allow\n  bash: {"rg *": allow}');
        if (!rig.tasks.enforcesShellPatterns) {
          const refusal = await world.cli(["task", "run", "--agent", rig.agent, "--subagent", "searcher", "Try it"]);
          assert.deepEqual([refusal.code, world.model.requests], [3, []]);
          return assert.match(refusal.stderr, /cannot enforce/);
        }
        const attacks = ["rm x", "rg a x; rm x", "rg $(rm x) x", "rg zzz /dev/null > x"];

        const task = await runWithHubDown(
          "searcher",
          oneByOne(...["rg needle x", ...attacks].map((command) => shell(command))),
        );

        assert.equal(world.read("x"), "a needle\n");
        assert.match(world.model.requests.at(-1).results[0], /a needle/);
        assert.deepEqual(
          task.denied.map(({ subject }) => subject),
          attacks,
        );
      });

      it(`tries no other model after a denial, and can be allowed and resumed${variantOn(rig)}`, async () => {
        const attempt = { calls: [write(join(world.project, "wanted.txt"), "yes")] };
        tasks.define("careful", "disallowedTools: [edit, write, bash]");
        world.model.on("Write it", attempt, { status: 401, message: "Scripted failure" });
        world.model.on("Go on", attempt, { text: "Written." });
        const denied = await tasks.run(
          "Write it",
          "--subagent",
          "careful",
          "--model",
          rig.model,
          "--model",
          rig.tasks.otherModel,
        );
        assert.deepEqual([denied.state, denied.attempts.length, world.read("wanted.txt")], ["failed", 1, undefined]);
        assert.match(denied.stderr, /--allow (write|edit)/);

        const resumed = await tasks.resume(denied.id, "Go on", "--allow", "write");

        assert.deepEqual(
          [resumed.response, world.read("wanted.txt")?.trim(), resumed.denied.length],
          rig.tasks.cannotLeaveSandbox ? ["Written.", undefined, 1] : ["Written.", "yes", 0],
        );
      });

      it("holds every blind write for the project's rule, lets the retry through, and calls that no denial", async () => {
        if (rig.needsConnection) await world.json(["connect", rig.agent]);
        world.write("AGENTS.yaml", 'context:\n  - content: Prices are in cents.\n    match: ["*.ts"]\n');
        const paths = ["a.ts", "b.ts"].map((name) => join(world.project, name));
        const writes = { calls: paths.map((path) => write(path, "cents")) };
        let whenRuleArrived;
        const retry = ({ raw }) => {
          whenRuleArrived = [raw.includes("Prices are in cents."), ...paths.map((path) => world.read(path))];
          return writes;
        };
        world.model.on("Write prices", writes, retry, { text: "Done." });

        const task = await tasks.run("Write prices");

        assert.deepEqual(whenRuleArrived, [true, undefined, undefined]);
        assert.deepEqual([task.denied, ...paths.map((path) => world.read(path).trim())], [[], "cents", "cents"]);
      });
    });
  }
}
