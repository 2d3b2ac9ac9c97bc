import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { dirname } from "node:path";
import { RIGS } from "../support/rigs";
import { fullTierUnless } from "../support/tiers";
import { until } from "../support/until";
import { type World, worldPerTest } from "../support/world";

for (const rig of RIGS) {
  describe(`${rig.agent}: ownership`, () => {
    let world: World;
    worldPerTest([rig], (created) => {
      world = created;
      world.model.on("Remember the word plum", { text: "Plum it is." });
      world.model.on("Which word was it", (request) => ({
        text: `It was ${request.raw.includes("Plum it is") ? "plum" : "lost"}.`,
      }));
    });

    async function talkOutside() {
      const terminal = await world.openOutside();
      await terminal.submit("Remember the word plum");
      await terminal.shows("Plum it is.");
      return terminal;
    }

    it(`refuses a connected session that began before the hub, even by force, and adopts it once it has closed${fullTierUnless(!rig.isSparinglyTested)}`, async () => {
      await world.json(["connect", rig.agent]);
      await world.json(["hub", "stop"]);
      const terminal = await talkOutside();
      const { id, owner, transcript } = await world.session({ state: "ready", title: /plum/ });

      for (const flags of [[], ["--force"]]) {
        const refusal = await world.cli(["adopt", id, "--detach", ...flags]);
        assert.equal(refusal.code, 3);
        assert.match(refusal.stderr, new RegExp(`pid ${owner.pid}.*--fork.*--wait`, "s"));
      }

      const adoption = world.json(["adopt", id, "--detach", "--wait", "--prompt", "Which word was it"]);
      await terminal.submit(rig.keys.quit);
      assert.equal((await adoption).id, id);
      await world.screenShows(id, "It was plum.");
      await until("the new turn in the same transcript", () =>
        world.readTranscript(transcript).includes("It was plum."),
      );
      assert.equal((await world.sessions()).length, 1);
    });

    it("never calls the session of an unconnected process idle, and forks it without touching it", async () => {
      await talkOutside();
      const { id, transcript } = await world.session({
        state: rig.keepsOwnRecords ? "ready" : "unknown",
        title: /plum/,
      });
      const refusal = await world.cli(["adopt", id, "--detach"]);
      assert.equal(refusal.code, 3);
      assert.equal(refusal.stderr.includes("--force"), !rig.keepsOwnRecords);

      const fork = await world.json(["adopt", id, "--fork", "--detach", "--prompt", "Which word was it"]);
      assert.notEqual(fork.id, id);
      await world.screenShows(fork.id, "It was plum.");
      assert.doesNotMatch(world.readTranscript(transcript), /Which word was it/);
      const forked = await world.session({ id: fork.id, state: "ready", transcript: /\// });
      assert.equal(forked.owner.kind, "handbell");
    });

    if (!rig.keepsOwnRecords) {
      it(`adopts an unknown session only by force${fullTierUnless(!rig.needsConnection && !rig.isSparinglyTested)}`, async () => {
        await world.runOutside("Remember the word plum");
        await world.openOutside();
        const { id } = await world.session({ state: "unknown", title: /plum/ });
        assert.equal((await world.cli(["adopt", id, "--detach"])).code, 3);
        await world.json(["adopt", id, "--detach", "--force", "--prompt", "Which word was it"]);
        await world.screenShows(id, "It was plum.");
      });
    }

    it(`asks for another folder when a session's own is gone, and goes on there with its history${fullTierUnless(rig === RIGS[0])}`, async () => {
      const cwd = dirname(world.write("gone/notes.txt", ""));
      await world.runOutside("Remember the word plum", rig, { cwd });
      const { id } = await world.session({ title: /plum/ });
      rmSync(cwd, { recursive: true });
      const { answer, onlyForks } = rig.inAnotherFolder ?? {};
      const adopt = ["adopt", id, "--detach", "--prompt", "Which word was it"];
      const here = ["--cwd", world.project];

      assert.match((await world.cli(adopt)).stderr, /gone does not exist.*--cwd FOLDER/s);
      if (onlyForks) {
        const { stderr } = await world.cli([...adopt, ...here]);
        assert.ok(stderr.includes(`adopt ${id} --fork --cwd '${world.project}'`), stderr);
      }
      const adopted = await world.json([...adopt, ...here, ...(onlyForks ? ["--fork"] : [])]);
      if (answer) await world.json(["answer", id, answer]);

      await world.screenShows(adopted.id, "It was plum.");
      assert.equal(adopted.id === id, !onlyForks);
    });

    for (const [ending, end] of Object.entries({
      "its terminal is closed": (terminal) => terminal.close(),
      "it is killed": (terminal) => process.kill(-terminal.pid, "SIGKILL"),
      "the user presses Ctrl+C": async (terminal) => {
        // An agent quits on the second of two presses that follow each other closely.
        for (const _ of [1, 2]) await terminal.tap("\x03");
      },
    })) {
      it(`shows a session as idle once ${ending}${fullTierUnless(ending === "its terminal is closed" && !rig.keepsOwnRecords && !rig.isSparinglyTested)}`, async () => {
        await world.json(["connect", rig.agent]);
        const terminal = await talkOutside();
        const { id, transcript } = await world.session({ state: "ready", title: /plum/, transcript: /\// });
        // An agent may show a turn before it has saved it, and one that is killed then leaves no conversation.
        await until("the turn to be saved", () => world.readTranscript(transcript).includes("Plum it is."));
        await end(terminal);
        await world.session({ id, state: "idle" });
      });
    }

    it(`follows a process into a new conversation, and frees the old one only when the agent has${fullTierUnless(rig === RIGS[0])}`, async () => {
      await world.json(["connect", rig.agent]);
      const { id: first, owner } = await world.json([
        "start",
        rig.agent,
        "--detach",
        "--prompt",
        "Remember the word plum",
      ]);
      await world.screenShows(first, "Plum it is.");
      await world.session({ id: first, state: "ready" });
      const terminal = world.cliInTerminal(["attach", first]);
      await terminal.shows("Plum it is.");
      await terminal.submit(rig.keys.newConversation);
      const second = await until("the terminal to hold another session", async () =>
        (await world.sessions()).find((session) => session.id !== first && session.owner?.keeper === owner.keeper),
      );

      await world.json(["send", second.id, "Which word was it"]);
      await terminal.shows("It was lost.");
      await world.session({ id: first, state: "idle" });
      const latest = await world.session({ state: "ready", title: /Which word/ });
      assert.equal(latest.id, (await world.ask("session", { id: second.id })).id);
    });
  });
}
