import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { totalTokensOf } from "../../src/protocol/usage";
import { RIGS } from "../support/rigs";
import { tasksIn } from "../support/tasks";
import { fullTierUnless, variantOn } from "../support/tiers";
import { until } from "../support/until";
import { type World, worldPerTest } from "../support/world";

const SLEEPER = /^(\S*node (--\S+ )*-e|sleep) /;

for (const rig of RIGS) {
  for (const mode of rig.tasks.modes) {
    describe(`${rig.agent}: a task in ${mode} mode${fullTierUnless(mode === rig.tasks.modes[0] && !rig.isSparinglyTested)}`, () => {
      let world: World;
      let tasks: ReturnType<typeof tasksIn>;
      worldPerTest([rig], (created) => {
        world = created;
        tasks = tasksIn(world, [
          "--agent",
          rig.agent,
          ...(mode === rig.tasks.modes[0] ? [] : ["--execution-mode", mode]),
        ]);
      });
      const bothModels = ["--model", rig.model, "--model", rig.tasks.otherModel];
      const isFirstModel = ({ model }) => rig.model.endsWith(model);

      const spawnSleeper = async () => {
        rig.tasks.permitEverything(world.home);
        world.model.on("Take long", { calls: [rig.tools.sleep(600)] });
        const { id } = await tasks.spawn("Take long", ...bothModels);
        await until("the tool to run", async () => (await world.processes(SLEEPER)).length > 0);
        return tasks.reaches(id, "show its tool", ({ activity }) => /^bash: /.test(activity));
      };

      it("completes with its answer, by its definition, and is not listed again as a session", async () => {
        tasks.define("poet", "description: Rhymes", "Always answer in couplets.");
        const secret = `ghp_${"a1B2".repeat(9)}`;
        world.model.on(
          "Read it",
          { calls: [rig.tools.read(world.write(`key ${secret} notes`, `key ${secret}`))] },
          { text: "All read.\nÇa va ✓" },
        );

        const task = await tasks.run("Read it", "--subagent", "poet");

        assert.deepEqual(
          [task.code, task.state, task.response, task.agent, task.model, task.executionMode, task.denied],
          [0, "completed", "All read.\nÇa va ✓", rig.agent, rig.model, mode, []],
        );
        assert.equal(typeof task.pid, mode === "process" ? "number" : "undefined");
        assert.ok(task.sessionId && task.tokens > 0);
        assert.equal(totalTokensOf((await world.ask("usage", { by: "day", timeZone: "UTC" })).total), task.tokens);
        assert.match(world.model.requestsFor("Read it")[0].raw, /Always answer in couplets/);
        const log = readFileSync(task.log, "utf8");
        // An agent may have starred it out itself.
        assert.match(log, /key (\[redacted\]|\*{6})/);
        assert.ok(!log.includes(secret), "the log holds the secret");
        assert.equal(JSON.parse(log.trim().split("\n").at(-1)).state, "completed");
        assert.deepEqual(await world.sessions(), []);
      });

      it(`gives the model a prompt that looks like a command, a flag or a file as plain text`, async () => {
        world.write("private.txt", "NOT-TO-BE-INLINED");
        world.model.otherwise = () => ({ text: "Heard." });
        for (const prompt of ["/help me", "--version $(touch made) 'x'", "@private.txt says what?"]) {
          assert.equal((await tasks.run(prompt)).response, "Heard.");
          assert.ok(world.model.requests.at(-1).prompts.at(-1).includes(prompt.slice(1)), prompt);
        }
        assert.ok(!world.model.requests.at(-1).raw.includes("NOT-TO-BE-INLINED"), "the file was included");
        assert.equal(world.read("made"), undefined);
      });

      it(`resumes in the same session, with the same model`, async () => {
        world.model.on("Remember PLUM", { text: "Noted." });
        world.model.on("Which fruit", ({ raw }) => ({ text: raw.includes("PLUM") ? "A plum." : "No idea." }));
        const first = await tasks.run("Remember PLUM", "--model", rig.tasks.otherModel);

        const second = await tasks.resume(first.id, "Which fruit");

        assert.deepEqual(
          [second.response, second.sessionId, second.resumedFrom, second.tokens],
          ["A plum.", first.sessionId, first.id, first.tokens],
        );
        assert.ok(rig.tasks.otherModel.endsWith(world.model.requestsFor("Which fruit")[0].model));
      });

      for (const [statuses, tier] of [
        [{ "rate-limit": 429 }, variantOn(rig)],
        [{ auth: 401, "missing-model": 404, overload: 503 }, fullTierUnless(rig === RIGS[0])],
      ] as const) {
        it(`falls back to the next model after a failure of the kind ${Object.keys(statuses).join(", ")}${tier}`, async () => {
          const models = Object.keys(statuses).map((failure) => rig.tasks.modelNamed(failure));
          world.model.on("Answer", ({ model }) => {
            const status = Object.values(statuses)[models.findIndex((name) => name.endsWith(model))];
            return status ? { status, message: "Scripted failure" } : { text: "From the last." };
          });

          const task = await tasks.run(
            "Answer",
            ...[...models, rig.tasks.otherModel].flatMap((name) => ["--model", name]),
          );

          assert.deepEqual(
            [task.state, task.response, task.model],
            ["completed", "From the last.", rig.tasks.otherModel],
          );
          assert.deepEqual(
            task.attempts.map((attempt) => [attempt.model, attempt.failure]),
            [
              ...Object.keys(statuses).map((failure, index) => [models[index], failure]),
              [rig.tasks.otherModel, undefined],
            ],
          );
        });
      }

      it(`fails with the cause when no model can be reached${fullTierUnless(rig === RIGS[0])}`, async () => {
        await world.model.close();

        const task = await tasks.run("Answer", ...bothModels);

        assert.deepEqual(
          [task.code, task.state, task.attempts.map(({ failure }) => failure)],
          [1, "failed", ["network", "network"]],
        );
        assert.ok(task.error);
      });

      it(`fails with the provider's words, and tries no other model, on a bad request${variantOn(rig)}`, async () => {
        world.model.on("Answer", { status: 400, message: "Scripted nonsense" });

        const task = await tasks.run("Answer", ...bothModels);

        assert.deepEqual([task.code, task.state, task.failure, task.attempts.length], [1, "failed", "other", 1]);
        assert.match(task.error, /Scripted nonsense/);
      });

      it(`lets the next model go on in the same session once a file has changed${fullTierUnless(rig === RIGS[0])}`, async () => {
        const write = { calls: [rig.tools.write(join(world.project, "made.txt"), "once")] };
        world.model.otherwise = (request) => {
          if (!isFirstModel(request)) return { text: request.raw.includes("made.txt") ? "Took over." : "Began blind." };
          return request.results.length === 0 ? write : { status: 429, message: "Scripted limit" };
        };

        const task = await tasks.run("Make it", ...bothModels);

        assert.deepEqual(
          [task.response, task.attempts[1].continued, world.read("made.txt").trim()],
          ["Took over.", true, "once"],
        );
      });

      it("is cancelled with all that it started, and tries no other model", async () => {
        const { id } = await spawnSleeper();

        const task = await world.json(["task", "cancel", id]);

        assert.deepEqual([task.state, task.attempts.length], ["cancelled", 1]);
        assert.deepEqual(await world.processes(SLEEPER), []);
      });

      it(`completes with its answer while a command runs on in the background, and ends that${fullTierUnless(rig === RIGS[0])}`, async () => {
        rig.tasks.permitEverything(world.home);
        world.model.on("Start a server", { calls: [rig.tools.inBackground("sleep 6000")] }, async () => {
          await until("the command to run", async () => (await world.processes(SLEEPER)).length > 0);
          return { text: "It is up." };
        });
        const task = await tasks.run("Start a server");
        assert.deepEqual([task.state, task.response, await world.processes(SLEEPER)], ["completed", "It is up.", []]);
        assert.equal((await tasks.resume(task.id, "And now")).state, "completed");
        assert.match(world.model.requests.at(-1).raw, /It is up/);
      });

      for (const signal of mode === "process" ? ["SIGKILL", "SIGTERM", "SIGINT"] : []) {
        it(`is killed by ${signal} from outside, and leaves no process${fullTierUnless(signal === "SIGKILL")}`, async () => {
          const { id, pid } = await spawnSleeper();

          process.kill(pid, signal);

          const task = await tasks.ended(id);
          assert.deepEqual([task.code, task.state, task.attempts.length], [1, "killed", 1]);
          assert.deepEqual(await world.processes(SLEEPER), []);
        });
      }
    });
  }
}
