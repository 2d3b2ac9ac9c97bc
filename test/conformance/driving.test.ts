import assert from "node:assert/strict";
import { join } from "node:path";
import { RIGS, SLEEPER } from "../support/rigs";
import { heldReply } from "../support/scripted-model";
import { killHub } from "../support/tasks";
import { fullTierUnless, variantOn } from "../support/tiers";
import { until } from "../support/until";
import { type World, worldForSteps } from "../support/world";

for (const rig of RIGS) {
  describe(`${rig.agent}: driving${fullTierUnless(!rig.isSparinglyTested)}`, () => {
    let world: World;
    let id: string;
    worldForSteps([rig], async (created) => {
      world = created;
      if (rig.needsConnection) await world.json(["connect", rig.agent]);
      world.model.on("Say hello", { text: "Hello from the script." });
      ({ id } = await world.json(["start", rig.agent, "--detach", "--model", rig.tasks.otherModel]));
    });

    const asked = (phrase) => until(`the model to be asked "${phrase}"`, () => world.model.requestsFor(phrase).at(-1));
    const answerTo = (text: string) => world.cli(["send", id, "-", "--wait"], { input: text });
    const isQueued = () => until("the message to wait", async () => (await world.ask("session", { id })).queuedPrompts);
    const sleepers = () => world.processes(SLEEPER);

    it("prints the answer to a message from the model that was chosen, and exits 1 if the turn fails", async () => {
      world.model.on("Look around", { calls: [rig.tools.sleep(0)] }, { text: "I have looked.\n\nAll is well." });
      world.model.on("Hit an error", { status: 400, message: "The scripted model refuses." });

      const first = await answerTo("Look around");
      assert.deepEqual([first.code, first.stdout], [0, "I have looked.\n\nAll is well.\n"]);
      // An agent may show its prompt box before it has finished starting.
      assert.match(first.stderr, /^(The session is busy.*\n)?$/);
      assert.ok(rig.tasks.otherModel.endsWith((await asked("Look around")).model));
      const { code, stdout, stderr } = await answerTo("Hit an error");
      assert.deepEqual([code, stdout], [1, ""]);
      assert.match(stderr, /^The turn failed \(API error: .*The scripted model refuses/);
      // The id that it has by now, which an agent may choose only with the first prompt.
      ({ id } = await world.ask("session", { id }));
    });

    it("delivers a prompt as text, whatever it holds", async () => {
      const long = Array.from({ length: 100 }, (_, line) => `line ${line}: "é日本" $(touch ran) \`touch ran\``).join(
        "\n",
      );
      for (const prompt of ["!touch ran", "--version", "it ends in a backslash \\", long]) {
        await world.json(["send", id, "-"], { input: prompt });
        await asked(prompt);
        await world.session({ id, state: "ready" });
      }
      await world.json(["send", id, "before\x1b[201~\rafter"]);
      await asked("before[201~\nafter");
      await world.session({ id, state: "ready" });
      assert.equal(world.read("ran"), undefined);
    });

    it("interrupts a turn and keeps the session; holds a prompt until the turn is over", async () => {
      world.model.on("Think for ever", heldReply().step);
      const interrupted = world.cli(["--json", "send", id, "Think for ever", "--wait"]);
      await asked("Think for ever");
      await world.ask("send", { id, text: "Second\nthoughts" });
      const queued = await world.ask("session", { id });
      assert.deepEqual(queued.queuedPrompts, ["Second thoughts"]);
      assert.equal((await world.cli(["withdraw", id])).stdout, "Second\nthoughts\n");
      await assert.rejects(world.ask("withdraw", { id }), /No message of yours is queued/);
      await world.ask("send", { id, text: "Third thoughts" });
      assert.partialDeepStrictEqual(await world.json(["interrupt", id]), {
        state: "ready",
        withdrawn: ["Third thoughts"],
      });

      assert.equal(JSON.parse((await interrupted).stdout).outcome, "interrupted");

      const slow = heldReply();
      world.model.on("Think a while", slow.step);
      const first = answerTo("Think a while");
      await asked("Think a while");
      const second = answerTo("Say hello");
      await isQueued();
      slow.release();
      assert.deepEqual([(await first).stdout, (await second).stdout], ["Released.\n", "Hello from the script.\n"]);
      await world.screenShows(id, "Hello from the script.");
      await world.session({ id, state: "ready" });
      assert.equal(world.model.requestsFor("Say hello").length, 1);
      assert.deepEqual(world.model.requestsFor(" thoughts"), []);
    });

    it("answers a dialog by its option, and never types a prompt into one", async () => {
      for (const [name, option] of [
        ["denied", rig.dialog.deny],
        ["allowed", rig.dialog.allow],
      ]) {
        world.model.on(
          `Make ${name}`,
          { calls: [rig.tools.askToCreate(join(world.project, name))] },
          { text: "So be it." },
        );
        const inTheWay = await answerTo(`Make ${name}`);
        assert.equal(inTheWay.code, 3);
        assert.match(inTheWay.stderr, /A question is in the way/);
        await world.session({ id, state: "needs-input", detail: new RegExp(name) });
        const { question } = await world.ask("dialog", { id });
        assert.doesNotMatch(question, /Running|Make (denied|allowed)/, "the conversation was taken for the question");
        if (rig.agent === "codex") await world.session({ id, detail: /^Bash: touch / });
        assert.equal((await world.cli(["send", id, "Say hello"])).code, 3);
        const wrong = await world.cli(["answer", id, "no such option"]);
        assert.equal(wrong.code, 2);
        assert.ok(wrong.stderr.includes(rig.dialog.allow), wrong.stderr);
        await world.json(["answer", id, option]);
        const { outcome } = await world.ask("awaitSession", { id });
        assert.equal(outcome, name === "allowed" || rig.goesOnAfterDenial ? "completed" : "interrupted");
        await world.session({ id, state: "ready" });
      }
      assert.deepEqual([world.read("denied"), world.read("allowed")], [undefined, ""]);
      assert.equal((await world.cli(["answer", id, "1"])).code, 3);
    });

    it(`leaves a person's draft alone, and ends a closed terminal's agent only if nothing would be lost${variantOn(rig)}`, async () => {
      const hub = await world.hub();
      world.model.on("half typed", { text: "The draft has come." });
      const terminal = world.cliInTerminal(["attach", id]);
      await terminal.shows("So be it.");
      await terminal.tap("half typed");
      await terminal.shows("half typed");
      const refusal = await world.cli(["send", id, "Say hello"]);
      assert.equal(refusal.code, 3);
      assert.match(refusal.stderr, /unsent text/);
      assert.deepEqual(await hub.request("terminalClosed", { id }), { kept: "holds a draft" });

      await terminal.tap("\r");
      await asked("half typed");
      await terminal.shows("The draft has come.");
      await world.session({ id, state: "ready" });
      terminal.press("\x1d");
      await terminal.ended();
      assert.deepEqual(await hub.request("terminalClosed", { id }), {});
      await world.session({ id, state: "idle" });
    });

    it(`outlives a killed hub, which its keeper restarts, and leaves nothing running when stopped${fullTierUnless(rig === RIGS[0])}`, async () => {
      ({ id } = await world.json(["start", rig.agent, "--detach"]));
      world.model.on("Sleep long", { calls: [rig.tools.sleep(600)] });
      await world.json(["send", id, "Sleep long"]);
      await until("the tool to run", async () => (await sleepers()).length > 0);
      ({ id } = await world.session({ title: "Sleep long" }));
      const pid = await killHub(world);
      await until("another hub", async () => (await world.processes(/handbell-hub/)).some((hub) => hub.pid !== pid));
      await world.session({ id, state: "working" });
      assert.equal((await world.cli(["adopt", id, "--detach"])).code, 3);

      assert.equal((await world.json(["stop", id])).state, "idle");
      const others = async () => (await world.processes()).filter(({ command }) => !command.includes("handbell-hub"));
      await until(
        "all else to end",
        async () => (await others()).length === 0,
        async () => JSON.stringify(await others()),
      );
    });

    if (!rig.rebindSubmitKey) return;
    it(`submits with the user's own key where Enter is rebound${fullTierUnless(rig === RIGS[0])}`, async () => {
      rig.rebindSubmitKey(join(world.home, rig.homeFolder));
      world.handOver();

      await world.json(["start", rig.agent, "--detach", "--prompt", "Submit this"]);

      assert.equal((await asked("Submit this")).prompts.at(-1).trim(), "Submit this");
    });
  });
}
