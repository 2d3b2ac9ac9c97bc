import assert from "node:assert/strict";
import { join } from "node:path";
import { CONTINUATION_NOTICE } from "../../src/protocol/turns/check";
import { commitAll } from "../support/repository";
import { RIGS } from "../support/rigs";
import { ringsReach } from "../support/rings";
import { heldReply } from "../support/scripted-model";
import { tasksIn } from "../support/tasks";
import { fullTierUnless, variantOn } from "../support/tiers";
import { until } from "../support/until";
import { type World, worldForSteps } from "../support/world";

const FILES = {
  "AGENTS.yaml": `context:
  - { content: RULE-OF-NOTES, match: "notes/*" }
checks:
  - { name: types, run: "! grep -rn BROKEN src", match: ["src/**"] }
  - { name: slow, run: "sleep 602; true", match: ["slow"] }
  - { name: quick, run: "! grep -Hn TYPO {files}", match: ["docs/*"], when: write }
`,
  "src/a.ts": "first\n",
  "notes/a.txt": "first\n",
  "docs/a.txt": "first\n",
};

for (const rig of RIGS) {
  describe(`${rig.agent}: turns and checks${fullTierUnless(!rig.isSparinglyTested)}`, () => {
    let world: World;
    let id: string;
    let rings;
    const { write } = rig.tools;
    /** As a command that every rig lets its agent run. */
    const putting = (path: string, text: string) => ({
      calls: [rig.tools.shell(`node -e "require('fs').writeFileSync('${path}', '${text}')"`)],
    });
    const sentBack = () => world.model.requestsFor(CONTINUATION_NOTICE).filter(({ results }) => results.length === 0);
    const answerTo = async (prompt: string, ...steps) => {
      world.model.requests.length = 0;
      world.model.on(prompt, ...steps);
      const { code, stdout, stderr } = await world.cli(["send", id, prompt, "--wait"]);
      assert.equal(code, 0, stderr);
      return stdout.trim();
    };
    const sleepers = () => world.processes(/^sleep 602/);

    worldForSteps([rig], async (created) => {
      world = created;
      for (const [path, content] of Object.entries(FILES)) world.write(path, content);
      await commitAll(world);
      if (rig.needsConnection) await world.json(["connect", rig.agent]);
      await world.ask("changeConfig", { changes: { "checks.rounds": 2 } });
      await world.ask("approveChecks", { cwd: world.project });
      rings = await world.listenForRings();
      ({ id } = await world.json(["start", rig.agent, "--detach"]));
    });

    it("sends a shell change back with its failure and its rules, and rings only for the verdict", async () => {
      world.model.on(CONTINUATION_NOTICE, putting("src/a.ts", "second"), { text: "Mended." });
      const answer = await answerTo("Break it", putting("src/a.ts", " BROKEN"), putting("notes/a.txt", "second"), {
        text: "Tests pass.",
      });

      assert.equal(answer, "Mended.");
      assert.equal(sentBack().length, 1);
      assert.match(sentBack()[0].prompts.at(-1), /src\/a.ts:1: BROKEN.*RULE-OF-NOTES/s);
      await ringsReach(rings, ["finished"]);
      ({ id } = rings[0].session);
      const turns = await world.json(["turns", id]);
      assert.deepEqual(
        turns.map(({ turn, prompt, files }) => [turn, prompt, files]),
        [[1, "Break it", ["notes/a.txt", "src/a.ts"]]],
      );
      assert.deepEqual([rings[0].session.checkState, rings[0].changingTurn], ["passed", turns[0].id]);
      const { changed } = await world.ask("writeActivity", { folders: [world.project] });
      assert.deepEqual(
        changed.map(({ path }) => path).sort(),
        turns[0].files.map((path) => join(world.project, path)),
      );
      const { page } = await world.ask("conversation", { id });
      const textsOf = (wanted: string) => page.entries.flatMap(({ kind, text }) => (kind === wanted ? text : []));
      assert.deepEqual(textsOf("prompt"), ["Break it"]);
      // An agent may have notes of its own, such as that it is still starting.
      const ours = textsOf("note").filter((text) => text.startsWith(CONTINUATION_NOTICE));
      assert.match(ours.join(), /^Handbell: your turn is not over.*check "types"/s);
    });

    it("undoes the turn, tells the agent once, and refuses while it works", async () => {
      await world.json(["undo", id]);
      assert.deepEqual([world.read("src/a.ts"), world.read("notes/a.txt")], ["first\n", "first\n"]);

      const held = heldReply();
      const answering = answerTo("Think it over", held.step);
      const { raw } = await until("the model to be asked", () => world.model.requestsFor("Think it over")[0]);
      await world.session({ id, state: "working" });
      await assert.rejects(world.ask("redo", { id }), /still at work/);
      held.release();
      await answering;
      assert.equal(raw.split("The user has undone your changes").length, 2);
      assert.equal((await world.ask("session", { id })).checkState, undefined);
    });

    it(`ends a check on Interrupt, and does not send the agent back${variantOn(rig)}`, async () => {
      world.model.requests.length = 0;
      world.model.on("Take long", putting("slow", "x"), { text: "Done." });
      await world.ask("send", { id, text: "Take long" });
      await until("the check to run", async () => (await sleepers()).length > 0);
      await world.session({ id, state: "working", checkState: "checking" });

      await world.ask("interrupt", { id });

      await world.session({ id, state: "ready", checkState: "not checked" });
      assert.deepEqual([await sleepers(), sentBack()], [[], []]);
    });

    it(`checks the work for a prompt that another has cut into${variantOn(rig)}`, async () => {
      world.model.requests.length = 0;
      const held = heldReply({ calls: [rig.tools.sleep(0.1)] });
      world.model.on("Break one", putting("src/a.ts", " BROKEN"), held.step, { text: "Done." });
      world.model.on("Also explain", { text: "Explained." });
      world.model.on(CONTINUATION_NOTICE, putting("src/a.ts", "third"), { text: "Mended." });
      const terminal = world.cliInTerminal(["attach", id]);
      await world.ask("send", { id, text: "Break one" });
      await until("the model to be asked again", () => world.model.requestsFor("Break one")[1]);

      await terminal.shows("Break one");
      await terminal.submit("Also explain");
      held.release();

      await until(
        "the mending",
        () => world.read("src/a.ts") === "third",
        () => terminal.text,
      );
      await until("an answer to the second prompt", () =>
        world.model.requests.some(({ raw }) => raw.includes("Also explain")),
      );
      await world.session({ id, state: "ready" });
    });

    it(`gives up after its rounds in a session that was started elsewhere${variantOn(rig)}`, async () => {
      world.model.requests.length = 0;
      world.model.on("Break it again", putting("src/b.ts", " BROKEN"), { text: "Tests pass." });
      world.model.on(CONTINUATION_NOTICE, { text: "They really do." });
      await world.json(["stop", id]);
      if (!rig.needsConnection) await world.json(["connect", rig.agent]);
      const terminal = await world.openOutside();

      await terminal.submit("Break it again");

      const ring = await until("the bell", () => rings.find(({ session }) => session.id !== id));
      assert.deepEqual([ring.event, ring.session.checkState, sentBack().length], ["finished", "failed", 2]);
      assert.deepEqual(
        (await world.json(["turns", ring.session.id])).map(({ files }) => files),
        [["src/b.ts"]],
      );
      await terminal.close();
      world.write("src/b.ts", "fine");
    });

    it(`checks a task after each write and at its end, with a tool that the person has allowed${variantOn(rig)}`, async () => {
      world.model.requests.length = 0;
      const writing = (text: string) => ({ calls: [write(join(world.project, "docs/b.txt"), text)] });
      world.model.on("Write it down", writing("a TYPO\n"), { text: "Written." });
      world.model.on(CONTINUATION_NOTICE, { calls: [rig.tools.shell("rm docs/b.txt")] }, { text: "Taken out." });

      const task = await tasksIn(world).run(
        "Write it down",
        ...["--agent", rig.agent, "--subagent", "worker", "--allow", "bash", "--check", "test ! -e docs/b.txt"],
      );

      assert.match(world.model.requestsFor("Write it down").at(-1).raw, /docs\/b.txt:1:a TYPO/);
      assert.deepEqual(
        [task.state, task.response, task.checks.map(({ passed }) => passed)],
        ["completed", "Taken out.", [true]],
      );
    });
  });
}
