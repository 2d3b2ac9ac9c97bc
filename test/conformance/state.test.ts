import assert from "node:assert/strict";
import { join } from "node:path";
import { RIGS } from "../support/rigs";
import { RING_WINDOW_MS, ringsReach, ringsStay } from "../support/rings";
import { heldReply } from "../support/scripted-model";
import { fullTierUnless, variantOn } from "../support/tiers";
import { throughout, until } from "../support/until";
import { type World, worldForSteps } from "../support/world";

/** The hub looks at processes every 1.5 s, and takes one that is a second old for an allowed tool. */
const TOOL_IS_SEEN_MS = 2600;

for (const rig of RIGS) {
  for (const where of ["elsewhere", "by Handbell"]) {
    describe(`${rig.agent}: the state of a session started ${where}${fullTierUnless(where === "elsewhere")}`, () => {
      let world: World;
      let terminal;
      let rings;
      worldForSteps([rig], async (created) => {
        world = created;
        if (where === "elsewhere" || rig.needsConnection) await world.json(["connect", rig.agent]);
        rings = await world.listenForRings();
        terminal = where === "elsewhere" ? await world.openOutside() : world.cliInTerminal(["start", rig.agent]);
        await terminal.shows(rig.readyText);
        await world.session({ state: "ready" });
      });

      const isStill = (state) => async () =>
        assert.deepEqual(
          (await world.sessions()).map((session) => session.state),
          [state],
        );
      const asked = (phrase) => until("the model to be asked", () => world.model.requestsFor(phrase).length > 0);

      const expected = [];
      const ringsNext = (event) => expected.push(event) && ringsReach(rings, expected);
      const ringsNoMore = () => ringsStay(rings, expected);

      it("works, finishes with one ring, and fails with one ring", async () => {
        const answer = heldReply({ text: "Thought it over." });
        world.model.on("Think it over", answer.step);
        await terminal.submit("Think it over");
        await asked("Think it over");
        await world.session({ state: "working" });
        answer.release();
        await world.session({ state: "ready", unread: true });
        await ringsNext("finished");

        world.model.on("Hit an error", { status: 400, message: "The scripted model refuses." });
        await terminal.submit("Hit an error");
        await asked("Hit an error");
        await ringsNext("finished");
        await isStill("ready")();
        const [finished, failed] = rings.map(({ session }) => session.failure);
        assert.deepEqual([finished, failed.kind], [undefined, "api-error"]);
        assert.match(failed.message, /^(400:? )?The scripted model refuses\./);
        assert.match((await world.cli(["sessions"])).stdout, / failed .* API error: .*The scripted model refuses/);

        world.model.on("Try once more", { text: "It works again." });
        await terminal.submit("Try once more");
        await ringsNext("finished");
        assert.equal(rings.at(-1).session.failure, undefined);
      });

      it("needs input with one ring, works for as long as the allowed tool runs, and is ready after Esc", async () => {
        world.model.on("Make the file", { calls: [rig.tools.askToCreate(join(world.project, "made"), 600)] });
        await terminal.submit("Make the file");
        await world.session({ state: "needs-input" });
        await ringsNext("needs-input");
        await terminal.shows(rig.dialog.text);
        await terminal.tap(rig.keys.allow);
        await until("the file", () => world.read("made") !== undefined);
        await world.session({ state: "working" });
        await throughout(TOOL_IS_SEEN_MS, isStill("working"));

        await world.pressEsc(terminal);
        await world.session({ state: "ready" });
        await ringsNoMore();
      });

      if (rig.tools.subagent) {
        it(`nests the agent's own subagent, and rings once for the whole job${rig.isSparinglyTested ? variantOn(rig) : ""}`, async () => {
          const child = heldReply({ text: "The child is done." });
          world.model.on(
            "Delegate this",
            { calls: [rig.tools.subagent("Do the child's part")] },
            { text: "All done." },
          );
          world.model.on("Do the child's part", child.step);
          await terminal.submit("Delegate this");
          await asked("Do the child's part");
          await throughout(RING_WINDOW_MS, isStill("working"));
          child.release();

          await ringsNext("finished");
          await ringsNoMore();
          const { id } = await world.session({ state: "ready", subagents: 1 });
          await isStill("ready")();
          const [subagent] = await (await world.hub()).request("subagentSessions", { id });
          assert.equal(subagent.parentId, id);
        });
      }

      it(`is ready after a denied prompt${variantOn(rig)}`, async () => {
        world.model.on(
          "Make another",
          { calls: [rig.tools.askToCreate(join(world.project, "other"))] },
          { text: "As you wish." },
        );
        await terminal.submit("Make another");
        await world.session({ state: "needs-input" });
        await ringsNext("needs-input");
        await terminal.shows(rig.dialog.text);
        await terminal.tap(rig.keys.deny);
        await world.session({ state: "ready" });
        // Some agents end the turn there, and others tell their model, whose answer rings.
        if (rig.goesOnAfterDenial) await ringsNext("finished");
        assert.equal(world.read("other"), undefined);
      });

      // Last, since an agent may put the prompt back in its box.
      it(`is ready after Esc, with no ring${variantOn(rig)}`, async () => {
        world.model.on("Think for ever", heldReply().step);
        await terminal.submit("Think for ever");
        await asked("Think for ever");
        await world.session({ state: "working", unread: undefined });
        await world.pressEsc(terminal);
        await world.session({ state: "ready" });
        if (rig.ringsAfterEsc) await ringsNext("finished");
        await ringsNoMore();
      });
    });
  }
}
