import assert from "node:assert/strict";
import { join } from "node:path";
import { HOLD_NOTICE } from "../../src/protocol/context";
import { isShown } from "../../src/protocol/conversation";
import { RIGS } from "../support/rigs";
import { changeOpenCodeConfig } from "../support/rigs/opencode";
import { tasksIn } from "../support/tasks";
import { fullTierUnless, variantOn } from "../support/tiers";
import { throughout, until } from "../support/until";
import { type World, worldForSteps } from "../support/world";

const FILES = {
  "AGENTS.yaml": `context:
  - { content: RULE-OF-PRICES, match: "src/*.ts", on: [edit, create] }
  - { content: RULE-AFTER-CREATING, match: "src/*.ts", on: create, when: after }
  - { content: RULE-OF-NOTES, match: "notes/*" }
decisions:
  - { decision: DECIDED-ON-CENTS, rationale: Floats round., match: "src/**" }
`,
  "AGENTS.md": "RULE-OF-THE-ROOT\n",
  "notes/AGENTS.md": "RULE-OF-THE-FOLDER\n",
  ".cursor/rules/all.mdc": "---\nglobs: **/*\n---\nRULE-FOR-EVERYTHING\n",
  ".claude/rules/always.md": "RULE-OF-CLAUDE-ALWAYS\n",
  ".claude/rules/notes.md": "---\npaths: notes/*.txt\n---\nRULE-OF-CLAUDE-NOTES\n",
  "src/old.ts": "old\n",
  "notes/a.txt": "first\n",
  ".git/HEAD": "ref: refs/heads/main\n",
};

/** The others ask before a write as they come. */
const ASK_BEFORE_WRITES = {
  opencode: (world: World) => changeOpenCodeConfig(world.home, { permission: { edit: "ask" } }),
  codex(world: World) {
    const path = join(world.home, ".codex/config.toml");
    world.write(path, `sandbox_mode = "read-only"\napproval_policy = "on-request"\n${world.read(path)}`);
  },
  pi: (world: World) =>
    world.write(
      join(world.home, ".pi/agent/extensions/z-write-gate.js"),
      `module.exports = (pi) => pi.on("tool_call", async ({ toolName, input }, { hasUI, ui }) => {
        if (hasUI && /write|edit/.test(toolName) && !(await ui.confirm("Write it?", JSON.stringify(input)))) return { block: true };
      });`,
    ),
};

const timesIn = (text: string, phrase: string) => text.split(phrase).length - 1;

for (const rig of RIGS) {
  describe(`${rig.agent}: context`, () => {
    // One session goes through all of these in turn.
    let world: World;
    let window;
    let id: string;
    const { read, write, edit, shell } = rig.tools;
    const at = (path: string) => join(world.project, path);
    const activity = () => window.request("writeActivity", { folders: [world.project] });

    /** The agent's own word that it asks may come before its dialog, and outlast it. */
    const showsOptions = () =>
      window.request("dialog", { id }).catch((error) => {
        if (!/no list of options/.test(error.message)) throw error;
      });

    /** Runs a turn, and allows whatever the agent asks. Gives each request to the model with the files as they then were. */
    async function turn(prompt: string, watched: string[], ...steps: unknown[][]) {
      const seen = [];
      let questions = 0;
      const noting = (reply) => (request) => {
        seen.push({ ...request, questions, files: watched.map((path) => world.read(path)?.trim()) });
        return reply;
      };
      world.model.on(prompt, ...steps.map((calls) => noting({ calls })), noting({ text: "That is all." }));
      await window.request("send", { id, text: prompt });
      const nextPause = () =>
        until(
          `"${prompt}" to ask or end`,
          async () => {
            const { state } = await window.request("session", { id });
            const isOver = seen.length > steps.length && state === "ready";
            return (isOver || (state === "needs-input" && (await showsOptions()))) && state;
          },
          async () => (await window.request("output", { id })).text,
        );
      while ((await nextPause()) === "needs-input") {
        questions++;
        await window.request("answer", { id, option: "1" });
      }
      return seen;
    }

    worldForSteps([rig], async (created) => {
      world = created;
      for (const [path, content] of Object.entries(FILES)) world.write(path, content);
      ASK_BEFORE_WRITES[rig.agent]?.(world);
      if (rig.needsConnection) await world.json(["connect", rig.agent]);
      window = await world.hub();
      await window.request("window", { folders: [world.project], focused: true });
      const session = await world.json(["start", rig.agent, "--detach"]);
      id = session.owner.keeper;
    });

    it("gives general rules with the first prompt, and a file's with its text, none of them twice", async () => {
      const note = at("notes/a.txt");
      const [first, afterReading, last] = await turn(
        "Mind the note",
        [note],
        [read(note)],
        [edit(note, "first", "second")],
      );

      const general = ["RULE-FOR-EVERYTHING", "RULE-OF-THE-ROOT", "RULE-OF-CLAUDE-ALWAYS"];
      const ofNotes = ["RULE-OF-NOTES", "RULE-OF-THE-FOLDER", "RULE-OF-CLAUDE-NOTES"];
      const counts = ({ raw }) => [...general, ...ofNotes].map((rule) => timesIn(raw, rule)).join("");
      assert.deepEqual([first, afterReading, last].map(counts), ["111000", "111111", "111111"]);
      assert.deepEqual(last.files, ["second"], "what came with the read holds nothing");
    });

    it("holds both writes of one response, lets the retry through, and leaves the agent to ask", async () => {
      const paths = [at("src/old.ts"), at("src/new.ts")];
      const writes = [edit(paths[0], "old", "changed"), write(paths[1], "made")];

      const [, held, done] = await turn("Change the prices", paths, writes, writes);

      assert.deepEqual(held.files, ["old", undefined]);
      assert.equal(held.results.length, 2);
      for (const phrase of [HOLD_NOTICE, "RULE-OF-PRICES", "DECIDED-ON-CENTS"])
        assert.ok(timesIn(held.raw, phrase) >= 2, phrase);
      assert.deepEqual(done.files, ["changed", "made"]);
      const { entries } = (await window.request("conversation", { id })).page;
      const calls = entries.slice(entries.findLastIndex(({ kind }) => kind === "prompt")).filter(isShown);
      assert.deepEqual(
        calls.flatMap(({ status, stopped }) => stopped ?? status ?? []),
        ["paused", "paused", "done", "done"],
        JSON.stringify(calls),
      );
      assert.ok(done.questions - held.questions >= 2, "each write of the retry was asked about");
      assert.deepEqual(
        [held, done].map(({ raw }) => timesIn(raw, "RULE-AFTER-CREATING")),
        [0, 1],
      );

      const session = await window.request("session", { id });
      const given = await window.request("givenRules", { agent: rig.agent, id: session.id });
      const occasionOf = (rule: string) => given.find(({ excerpt }) => excerpt === rule)?.occasion;
      const rules = ["RULE-FOR-EVERYTHING", "RULE-OF-NOTES", "RULE-OF-PRICES", "RULE-AFTER-CREATING"];
      assert.deepEqual(rules.map(occasionOf), ["start", "read", "before", "after"]);
      const { upcoming, changed } = await activity();
      assert.deepEqual([upcoming, changed.map(({ path }) => path).sort()], [[], [at("notes/a.txt"), ...paths].sort()]);
    });

    it(`tells a task of the rules, and once of a file that the session has changed${variantOn(rig)}`, async () => {
      const calls = [edit(at("src/old.ts"), "changed", "taken over")];
      let whenHeld;
      const retry = ({ raw }) => {
        whenHeld = [raw.includes("has changed src/old.ts"), raw.includes("RULE-OF-PRICES"), world.read("src/old.ts")];
        return { calls };
      };
      world.model.on("Take it over", { calls }, retry, { text: "Done." });

      const task = await tasksIn(world, ["--agent", rig.agent]).run("Take it over");

      assert.equal(timesIn(world.model.requestsFor("Take it over")[0].raw, "RULE-FOR-EVERYTHING"), 1);
      assert.deepEqual(whenHeld, [true, true, "changed\n"]);
      assert.deepEqual(
        [task.state, task.denied, world.read("src/old.ts")],
        rig.tasks.cannotLeaveSandbox
          ? ["completed", [{ tool: "edit" }], "changed\n"]
          : ["completed", [], "taken over\n"],
      );
    });

    it(`shows what the user has saved, and holds nothing for the agent's own command${variantOn(rig)}`, async () => {
      const note = at("notes/own.txt");
      world.write(note, "one\n");
      const failingFormatter = (rig.tools.unconfinedShell ?? shell)(`sed -i.old s/one/two/ ${note} && false`);
      const [, , , own] = await turn("Tidy up", [note], [read(note)], [failingFormatter], [edit(note, "two", "three")]);
      assert.deepEqual(own.files, ["three"]);

      world.write(note, "three\nSAVED-BY-THE-USER\n");
      const [, , held] = await turn("Redo it", [note], [shell("ls")], [edit(note, "three", "four")]);
      assert.deepEqual(held.files, ["three\nSAVED-BY-THE-USER"]);
      assert.match(held.results.at(-1), /has changed on disk.*\+SAVED-BY-THE-USER/s);

      world.write(note, "three\nSAVED-AGAIN\n");
      const [, , done] = await turn("Look first", [note], [shell(`head -n 5 ${note}`)], [edit(note, "three", "five")]);
      assert.deepEqual(done.files, ["five\nSAVED-AGAIN"]);
    });

    it("waits for a review past a hook's usual time, and passes on the user's note", async () => {
      await window.request("changeConfig", { changes: { "context.mode": "review" } });
      const note = at("notes/a.txt");
      const nextReview = async (earlier?: string) => {
        const found = await until("a review", async () => (await activity()).reviews.find((one) => one !== earlier));
        return window.request("review", { id: found });
      };
      const running = turn("Edit it again", [note], [edit(note, "second", "wrong")], [edit(note, "second", "right")]);

      const first = await nextReview();
      const { path, before, after } = first.files[0];
      assert.deepEqual([path, before, after], [note, "second\n", "wrong\n"]);
      await throughout(2200, () => assert.equal(world.read(note), "second\n"));
      await window.request("answerReview", { id: first.id, approved: false, note: "Say RIGHT-THINGS." });
      await window.request("answerReview", { id: (await nextReview(first.id)).id, approved: true });

      const [, rejected, done] = await running;
      assert.deepEqual(
        [rejected.raw.includes("RIGHT-THINGS"), rejected.files, done.files],
        [true, ["second"], ["right"]],
      );
      assert.ok(done.questions > rejected.questions, "an approval does not answer the agent's own question");
    });

    it(`keeps a line that was saved while the review waited${fullTierUnless(rig === RIGS[0])}`, async () => {
      await window.request("changeConfig", { changes: { "context.mode": "review" } });
      const note = at("notes/b.txt");
      world.write(note, "old\n");
      const running = turn("Replace it", [note], [read(note)], [write(note, "new")]);

      const review = await until("a review", async () => (await activity()).reviews[0]);
      world.write(note, "old\nSAVED-MEANWHILE\n");
      await assert.rejects(window.request("answerReview", { id: review, approved: true }), /file changed after/);

      const [, , refused] = await running;
      assert.deepEqual(refused.files, ["old\nSAVED-MEANWHILE"]);
      assert.match(refused.results.at(-1), /changed while it waited.*\+SAVED-MEANWHILE/s);
    });
  });
}
