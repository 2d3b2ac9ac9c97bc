import assert from "node:assert/strict";
import { appendFileSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { findingOnly } from "../../support/doctor";
import { piRig as rig } from "../../support/rigs/pi";
import { RING_WINDOW_MS, ringsStay } from "../../support/rings";
import { heldReply } from "../../support/scripted-model";
import { throughout, until } from "../../support/until";
import { type World, worldPerTest } from "../../support/world";

const RULE = "Write every note in the present tense.";

describe("pi: the extension", () => {
  let world: World;
  worldPerTest([rig], async (created) => {
    world = created;
    await world.json(["connect", "pi"]);
  });

  const inHome = (...names) => join(world.home, rig.homeFolder, ...names);
  const changeSettings = (changes) =>
    world.write(
      inHome("settings.json"),
      JSON.stringify({ ...JSON.parse(world.read(inHome("settings.json"))), ...changes }),
    );
  const bundle = () =>
    join(JSON.parse(world.read(join(world.stateFolder, "runtime/current.json"))).folder, "pi-extension.js");
  const asked = (phrase) => until(`"${phrase}"`, () => world.model.requestsFor(phrase).at(-1));
  const states = async () => (await world.sessions()).map(({ state }) => state);

  const ringsOnce = (rings) => ringsStay(rings, ["finished"]);

  describe("holds", () => {
    beforeEach(() => world.write("AGENTS.yaml", `context:\n  - content: ${RULE}\n    match: ["*.md"]\n`));

    it("every blind write of a response, however its path is spelled, and passes the retry", async () => {
      const spellings = ["@a.md", "~/project/b.md", pathToFileURL(join(world.project, "c.md")).href];
      const calls = [...spellings.map((path) => rig.tools.write(path, "new")), rig.tools.edit("d.md", "old", "new")];
      const contents = () => ["a.md", "b.md", "c.md", "d.md"].map((name) => world.read(name));
      world.write("d.md", "old");
      let whenHeld;
      const retry = ({ results }) => {
        whenHeld = [results.map((result) => result.includes(RULE)), contents()];
        return { calls };
      };
      world.model.on("Take notes", { calls }, retry, { text: "Noted." });
      await world.runOutside("Take notes");
      assert.deepEqual(whenHeld, [
        [true, true, true, true],
        [undefined, undefined, undefined, "old"],
      ]);
      assert.deepEqual(contents(), ["new", "new", "new", "new"]);
    });

    it("a script's write, whose reason reaches the model even if the script swallows it", async () => {
      changeSettings({ defaultTools: ["read", "write", "codemode"] });
      const code = 'try { await tools.write({ path: "a.md", content: "new" }); } catch {} return "over";';
      const calls = [{ name: "codemode", input: { code } }];
      let whenHeld;
      const retry = ({ results }) => {
        whenHeld = [results[0].includes(RULE), world.read("a.md")];
        return { calls };
      };
      world.model.on("Script it", { calls }, retry, { text: "Scripted." });
      await world.runOutside("Script it");
      assert.deepEqual(whenHeld, [true, undefined]);
      assert.equal(world.read("a.md"), "new");
    });

    it("again once the conversation has been compacted @full", async () => {
      changeSettings({ compaction: { keepRecentTokens: 1 } });
      const calls = [rig.tools.write("a.md", "new")];
      world.model.on("First note", { calls }, { calls }, { text: "One is written." });
      world.model.on("Second note", { calls }, { text: "Two is tried." });
      const terminal = await world.openOutside();
      await terminal.submit("First note");
      await terminal.shows("One is written.");
      world.model.on("First note", { text: "A summary." });
      await terminal.submit("/compact");
      await terminal.shows(/Compacted from/);
      await terminal.submit("Second note");
      await terminal.shows("Two is tried.");
      assert.ok((await asked("Second note")).results[0].includes(RULE));
    });

    it("nothing when the hub does not answer", async () => {
      const { pid } = await world.json(["hub", "status"]);
      process.kill(pid, "SIGSTOP");
      world.model.on("Take a note", { calls: [rig.tools.write("a.md", "new")] }, { text: "Noted." });
      await world.runOutside("Take a note");
      assert.equal(world.read("a.md"), "new");
    });
  });

  it("listens once when both connected and launched, also after /reload and /new", async () => {
    const log = join(world.root, "listeners");
    // Handbell would take the spy for damage, and mend it.
    rmSync(join(bundle(), "../contents.json"));
    appendFileSync(
      bundle(),
      `\n{ const { activate } = module.exports;
        const spy = (pi) => ({ events: pi.events, on(name, handler) {
          if (name === "tool_call") require("node:fs").appendFileSync(${JSON.stringify(log)}, "+");
          pi.on(name, handler);
        } });
        module.exports = { activate: (pi, folder) => activate(spy(pi), folder) }; }`,
    );
    const terminal = world.cliInTerminal(["start", "pi"]);
    await terminal.shows(rig.readyText);
    assert.equal(world.read(log), "+");
    await terminal.submit("/reload");
    await terminal.shows(/Reloaded/);
    assert.equal(world.read(log), "++");
    await terminal.submit("/new");
    await terminal.shows(/New session started/);
    assert.equal(world.read(log), "+++");
  });

  it("leaves pi working when Handbell's copy is damaged, and says so", async () => {
    writeFileSync(bundle(), readFileSync(bundle(), "utf8").slice(0, 500));
    world.model.on("Say hello", { text: "Hello." });
    const { stdout, stderr } = await world.runOutside("Say hello");
    assert.deepEqual([stdout.trim(), stderr], ["Hello.", ""]);
    await (await world.openOutside()).shows("Handbell is installed but could not load");
  });

  it("tells a later hub of a question that was asked while there was none @full", async () => {
    await world.json(["hub", "stop"]);
    world.model.on("Make it", { calls: [rig.tools.askToCreate(join(world.project, "made"))] });
    const terminal = await world.openOutside();
    await terminal.submit("Make it");
    await terminal.shows(rig.dialog.text);
    await world.session({ state: "needs-input", detail: rig.dialog.text });
  });

  /** Puts a filter between pi and the loader, so that the extension meets the API of an earlier version. */
  function imitateOlderPi() {
    const loader = join(world.home, "handbell-loader");
    renameSync(inHome("extensions/handbell"), loader);
    world.write(
      inHome("extensions/older.js"),
      `module.exports = (pi) => require(${JSON.stringify(join(loader, "index.js"))})({
        on(name, handler) {
          if (name === "agent_settled") return;
          pi.on(name, (event, { cwd, sessionManager }) => handler(event, { cwd, sessionManager }));
        },
      });`,
    );
  }

  for (const version of ["this pi", "a pi with neither agent_settled nor hasUI"]) {
    it(`rings once for a turn that is retried, on ${version} @full`, async () => {
      if (version !== "this pi") imitateOlderPi();
      const rings = await world.listenForRings();
      const answer = heldReply({ text: "At last." });
      const isFirstTry = () => world.model.requests.length === 1;
      world.model.on("Try hard", () => (isFirstTry() ? { status: 500, message: "Server error" } : answer.step()));
      const terminal = await world.openOutside();
      await terminal.submit("Try hard");
      await asked("Try hard");
      await world.session({ state: "working" });
      await until("the retry", () => world.model.requests.length === 2);
      assert.deepEqual([rings, await states()], [[], ["working"]]);
      answer.release();
      await ringsOnce(rings);
      assert.deepEqual(await states(), ["ready"]);
    });
  }

  const SUBAGENTS = {
    "another process": `await new Promise((resolve) =>
      spawn("pi", ["-p", "--no-session", "Do the child's part"], { stdio: "ignore" }).on("exit", resolve));`,
    "the same process": `const { session } = await createAgentSession({ sessionManager: SessionManager.inMemory() });
      await session.bindExtensions({});
      await session.prompt("Do the child's part");
      session.dispose();`,
  };
  for (const [place, run] of Object.entries(SUBAGENTS)) {
    it(`keeps a subagent in ${place} out of the list and the bell, and its parent working @full`, async () => {
      world.write(
        inHome("extensions/delegate.js"),
        `import { spawn } from "node:child_process";
        import { createAgentSession, SessionManager } from "@earendil-works/pi-coding-agent";
        export default (pi) => pi.registerTool({
          name: "delegate", label: "Delegate", description: "Delegates", parameters: { type: "object", properties: {} },
          async execute() { ${run} return { content: [{ type: "text", text: "Delegated." }] }; },
        });`,
      );
      await world.runOutside("An earlier session");
      const rings = await world.listenForRings();
      const [child, parent] = [heldReply(), heldReply()];
      world.model.on("Delegate this", { calls: [{ name: "delegate", input: {} }] }, parent.step);
      world.model.on("Do the child's part", child.step);
      const terminal = await world.openOutside();
      await terminal.submit("Delegate this");
      await asked("Do the child's part");
      const isUndisturbed = async () => assert.deepEqual([await states(), rings], [["working", "idle"], []]);
      await throughout(RING_WINDOW_MS, isUndisturbed);
      child.release();
      await until("the parent to go on", () => world.model.requestsFor("Delegate this").length === 2);
      await throughout(RING_WINDOW_MS, isUndisturbed);
      parent.release();
      await ringsOnce(rings);
    });
  }

  it("makes a saved headless run the owner of its session, without a ring", async () => {
    const rings = await world.listenForRings();
    const answer = heldReply();
    world.model.on("Work unwatched", answer.step);
    const run = world.runOutside("Work unwatched");
    const { id, owner } = await world.session({ state: "working", title: "Work unwatched" });
    assert.equal(owner.kind, "headless");
    assert.equal((await world.cli(["adopt", id, "--detach", "--force"])).code, 3);
    answer.release();
    await run;
    await world.session({ id, state: "idle" });
    await throughout(RING_WINDOW_MS, () => assert.deepEqual(rings, []));
  });

  it("is reported by doctor when pi's settings keep it from loading", async () => {
    changeSettings({ extensions: ["-extensions/handbell/index.js"] });
    assert.doesNotMatch((await world.openOutside()).text, /handbell(?!-)/);
    const { stdout } = await world.cli(["doctor"], findingOnly(world, "pi"));
    assert.match(stdout, /switched off in pi/);
  });
});
