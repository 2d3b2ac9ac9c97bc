import assert from "node:assert/strict";
import { join } from "node:path";
import { NOT_REPLYABLE } from "../../src/tasks/delegation/delegation-mode";
import { RIGS, SLEEPER } from "../support/rigs";
import { heldReply } from "../support/scripted-model";
import { killHub, tasksIn } from "../support/tasks";
import { fullTierUnless, variantOn } from "../support/tiers";
import { throughout, until } from "../support/until";
import { type World, worldPerTest } from "../support/world";

const DRAFT = "half typed";

for (const rig of RIGS.filter(({ delegation }) => delegation)) {
  const other = RIGS.find((candidate) => candidate !== rig && !candidate.unprivilegedPackage);
  const { call, offers, permit, isReplyable } = rig.delegation;

  describe(`${rig.agent}: delegating to ${other.agent}${fullTierUnless(!rig.isSparinglyTested)}`, () => {
    let world: World;
    let tasks: ReturnType<typeof tasksIn>;
    worldPerTest([rig, other], async (created) => {
      world = created;
      tasks = tasksIn(world, ["--agent", rig.agent]);
      permit(world.home);
      world.model.otherwise = () => ({ text: "Noted." });
      if (rig.needsConnection) await world.json(["connect", rig.agent]);
    });
    const calling = (tool: string, input: object) => ({ calls: [call(tool, input)] });
    const resultFor = (phrase: string) =>
      until(
        `the tool's result for "${phrase}"`,
        () => world.model.requestsFor(phrase).find(({ results }) => results.length > 0)?.results[0],
      );
    const timesHeard = (text: string) => world.model.requests.at(-1).raw.split(text).length - 1;
    const newestTask = async () => (await world.json(["task", "list"]))[0];
    const hears = (text: string) =>
      until(`the model to be told "${text}"`, () => world.model.requests.some(({ raw }) => raw.includes(text)));

    /** A session in a terminal of the test's, which has delegated a job that the other agent has not finished. */
    const delegateHeldJob = async (terminal) => {
      const held = heldReply({ text: "VERDICT-ONE" });
      world.models[other.agent].on("Review the cart", held.step);
      world.model.on("Ask for a review", calling("task", { prompt: "Review the cart", agent: other.agent }), {
        text: "Asked.",
      });
      await terminal.submit("Ask for a review");
      assert.match(await resultFor("Ask for a review"), /has been started/);
      await terminal.shows("Asked.");
      return { task: await newestTask(), finish: held.release };
    };
    const startInTerminal = async () => {
      const terminal = world.cliInTerminal(["start", rig.agent]);
      await terminal.shows(rig.readyText);
      await world.session({ state: "ready" });
      return terminal;
    };

    if (isReplyable) {
      it("is woken with the answer, and with that of a resume, while half-typed input stays put", async () => {
        const terminal = await startInTerminal();
        const { task, finish } = await delegateHeldJob(terminal);
        assert.deepEqual(
          [task.subagent, task.agent, task.origin.agent, task.delivery],
          ["explorer", other.agent, rig.agent, "pending"],
        );
        const second = heldReply({ text: "VERDICT-TWO" });
        world.models[other.agent].on("Look again", second.step);
        world.model.on("VERDICT-ONE", calling("task_resume", { task_id: task.id, prompt: "Look again" }), {
          text: "Asked again.",
        });
        world.model.on("VERDICT-TWO", { text: "Both are in." });
        await terminal.tap(DRAFT);
        await terminal.shows(DRAFT);

        finish();
        await terminal.shows("Asked again.");
        await killHub(world);
        second.release();

        await terminal.shows("Both are in.");
        const resumed = await newestTask();
        await tasks.reaches(resumed.id, "be delivered", ({ delivery }) => delivery === "delivered");
        assert.deepEqual(
          [resumed.resumedFrom, timesHeard("VERDICT-ONE"), timesHeard("VERDICT-TWO"), timesHeard(DRAFT)],
          [task.id, 1, 1, 0],
        );
        assert.ok(timesHeard("not from the user") > 0);
        await terminal.shows(DRAFT);
      });

      it("gets the answer when a person retries its task, or allows it more @full", async () => {
        const { task, finish } = await delegateHeldJob(await startInTerminal());
        finish();
        await hears("VERDICT-ONE");
        world.models[other.agent].on("Go on", { text: "VERDICT-TWO" });

        for (const again of [
          ["retry", task.id],
          ["resume", task.id, "Go on", "--allow", "edit"],
        ]) {
          const { id } = await world.json(["task", ...again]);
          await hears(`Task ${id} (`);
          await tasks.reaches(id, "be delivered", ({ delivery }) => delivery === "delivered");
        }
        await hears("VERDICT-TWO");
      });

      it("keeps an answer out of a new conversation, and delivers it when its own is adopted @full", async () => {
        await world.json(["connect", rig.agent]);
        const terminal = await world.openOutside();
        const { task, finish } = await delegateHeldJob(terminal);
        await terminal.submit(rig.keys.newConversation);
        await terminal.submit("Something else");
        await hears("Something else");
        await terminal.submit(rig.keys.quit);
        await world.session({ id: task.origin.id, state: "idle" });
        const elsewhere = await startInTerminal();
        finish();
        await world.session({ id: task.origin.id, queuedMessages: 1 });
        await throughout(2500, async () => assert.equal((await tasks.status(task.id)).delivery, "queued"));
        elsewhere.close();

        await world.json(["adopt", task.origin.id, "--detach"]);

        await tasks.reaches(task.id, "be delivered", ({ delivery }) => delivery === "delivered");
        await hears("VERDICT-ONE");
        assert.deepEqual([timesHeard("VERDICT-ONE"), timesHeard("Something else")], [1, 0]);
      });

      it("still gets an answer that was ready when Esc was pressed @full", async () => {
        const terminal = await startInTerminal();
        const { task, finish } = await delegateHeldJob(terminal);
        world.model.on("Keep busy", { calls: [rig.tools.sleep(600)] });
        await terminal.submit("Keep busy");
        await until("the tool to run", async () => (await world.processes(SLEEPER)).length > 0);
        finish();
        await tasks.reaches(task.id, "be queued", ({ delivery }) => delivery === "queued");

        await world.pressEsc(terminal);
        await world.session({ id: task.origin.id, state: "ready" });
        await terminal.submit("Carry on");

        await hears("VERDICT-ONE");
        await tasks.reaches(task.id, "be delivered", ({ delivery }) => delivery === "delivered");
      });
    } else {
      it("waits for the answer, and is refused async", async () => {
        world.models[other.agent].on("Review the cart", { text: "VERDICT-ONE" });
        world.model.on("Ask now", calling("task", { prompt: "Review the cart", agent: other.agent }), {
          text: "Asked.",
        });
        world.model.on("Ask for later", calling("task", { prompt: "Review the cart", mode: "async" }), {
          text: "Refused.",
        });
        const terminal = await startInTerminal();

        await terminal.submit("Ask now");
        assert.match(await resultFor("Ask now"), /VERDICT-ONE/);
        await terminal.shows("Asked.");
        await terminal.submit("Ask for later");
        assert.ok((await resultFor("Ask for later")).includes(NOT_REPLYABLE));
      });
    }

    it(`gives a task the tools only if it may delegate, and does not end it before it has its child's result${variantOn(rig)}`, async () => {
      world.write(join(world.stateFolder, "config.json"), JSON.stringify({ tasks: { maxRunning: 1 } }));
      tasks.define("lead", "allowedSubagents: [explorer]\ntools: [read, grep, find, ls]");
      world.models[other.agent].on("Look it up", { text: "CHILD-FINDING" });
      const spawn = (subagent: string) => calling("task", { prompt: "Look it up", agent: other.agent, subagent });
      world.model.on("Lead the work", spawn("worker"), spawn("explorer"), { text: "Ending early." });
      world.model.on("CHILD-FINDING", { text: "Final, with the finding." });
      const cli = join(world.stateFolder, "bin", "handbell");
      rig.tasks.permitEverything(world.home);
      world.model.on(
        "Work alone",
        { calls: [rig.tools.shell(`${cli} task run "Look it up" 2>&1`)] },
        { text: "Alone." },
      );
      await tasks.run("Work alone", "--subagent", "worker");
      assert.equal(offers(world.model.requests.at(-1), "task_status"), false);
      assert.match(await resultFor("Work alone"), /task at depth 1 may not delegate/);

      const parent = await tasks.run("Lead the work", "--subagent", "lead");

      const led = world.model.requestsFor("Lead the work");
      assert.deepEqual([offers(led.at(-1), "task_status"), offers(led.at(-1), "session_send")], [true, false]);
      assert.match(led.at(-1).results[0], /may not delegate to \\*"worker/);
      const child = await newestTask();
      assert.deepEqual(
        [parent.response, child.parentId, child.delivery],
        ["Final, with the finding.", parent.id, "delivered"],
      );
    });
  });
}
