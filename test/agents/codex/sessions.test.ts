import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { zstdCompressSync } from "node:zlib";
import { codexRig as rig, script } from "../../support/rigs/codex";
import { ringsReach } from "../../support/rings";
import { heldReply } from "../../support/scripted-model";
import { killHub } from "../../support/tasks";
import { throughout, until } from "../../support/until";
import { type World, worldPerTest } from "../../support/world";

/** Longer than it takes for a command to count as an approval, and for the bell to ring. */
const SETTLED_MS = 3500;

describe("codex: sessions", () => {
  let world: World;
  worldPerTest([rig], (created) => {
    world = created;
  });

  const configure = (settings: string) => {
    const path = join(world.home, ".codex", "config.toml");
    world.write(path, `${settings}\n${world.read(path)}`);
  };
  const states = async () => (await world.sessions()).map(({ state }) => state);
  const asked = (phrase) => until("the model to be asked", () => world.model.requestsFor(phrase).length > 0);

  it("tells apart two sessions of the shared daemon, and opens one beside its own terminal @full", async () => {
    await world.json(["connect", "codex"]);
    world.model.on("Ask first", { calls: [rig.tools.askToCreate(join(world.project, "made"), 600)] });
    world.model.on("Run long", { calls: [rig.tools.sleep(600)] });
    const open = async (prompt: string) => {
      const terminal = world.terminal("codex", []);
      await terminal.shows(rig.readyText);
      await terminal.submit(prompt);
      return terminal;
    };
    const asking = await open("Ask first");
    const { id, owner } = await world.session({ title: "Ask first", state: "needs-input" });
    await open("Run long");
    const other = await world.session({ title: "Run long", state: "working" });
    assert.deepEqual([owner.kind, owner.pid], ["background", other.owner.pid]);
    await throughout(SETTLED_MS, async () => assert.deepEqual((await states()).sort(), ["needs-input", "working"]));
    assert.equal((await world.cli(["adopt", id, "--detach", "--force"])).code, 3);

    const viewer = world.cliInTerminal(["attach", id]);
    await viewer.shows(rig.dialog.text);
    await asking.tap(rig.keys.allow);
    assert.equal((await world.session({ id, state: "working" })).owner.pid, owner.pid);
  });

  it("needs input when a subagent asks after its parent's turn, and is ready once that is refused @full", async () => {
    await world.json(["connect", "codex"]);
    const rings = await world.listenForRings();
    const child = heldReply({ calls: [rig.tools.askToCreate(join(world.project, "made"))] });
    world.model.on("Delegate", { calls: [rig.tools.subagent("The child's part")] }, { text: "Handed over." });
    world.model.on("The child's part", child.step);
    const terminal = await world.openOutside();
    await terminal.submit("Delegate");
    await terminal.shows("Handed over.");
    child.release();

    const { id } = await world.session({ state: "needs-input", detail: /touch .*made/ });
    await until("a ring", () => rings.some(({ event, session }) => event === "needs-input" && session.id === id));
    await terminal.tap(rig.keys.deny);
    await world.session({ id, state: "ready" });
  });

  it("knows of an approval that was asked before the hub ran, and admits what it cannot see without hooks @full", async () => {
    const ask = async (prompt: string) => {
      world.model.on(prompt, { calls: [rig.tools.askToCreate(join(world.project, "made"))] });
      const terminal = await world.openOutside();
      await terminal.submit(prompt);
      await terminal.shows(rig.dialog.text);
    };
    await ask("Before connecting");
    await world.json(["connect", "codex"]);
    await world.json(["hub", "stop"]);
    await ask("After connecting");

    await world.session({ title: "After connecting", state: "needs-input" });
    await world.session({ title: "Before connecting", state: "working", detail: /approval shows as working/ });
  });

  it("refuses to interrupt a session in which only a subagent works @full", async () => {
    world.model.on("Delegate", { calls: [rig.tools.subagent("The child's part")] }, { text: "Handed over." });
    world.model.on("The child's part", heldReply().step);
    const { id } = await world.json(["start", "codex", "--detach", "--prompt", "Delegate"]);
    await world.session({ id, state: "working", detail: "Its subagents are working" });

    assert.equal((await world.cli(["interrupt", id])).code, 3);
  });

  it("neither lists the reviewer of approvals nor takes its work for a question @full", async () => {
    configure('approvals_reviewer = "auto_review"');
    await world.json(["connect", "codex"]);
    const rings = await world.listenForRings();
    world.model.on("Make it", { calls: [rig.tools.askToCreate(join(world.project, "made"))] });
    world.model.on("TRANSCRIPT END", heldReply().step);
    const { id } = await world.json(["start", "codex", "--detach"]);
    const terminal = await world.openOutside();
    await until("both sessions", async () => (await states()).length === 2);
    await throughout(SETTLED_MS, async () => assert.deepEqual(await states(), ["ready", "ready"]));

    await terminal.submit("Make it");
    await terminal.shows("Reviewing approval request");
    await throughout(SETTLED_MS, async () => assert.deepEqual((await states()).sort(), ["ready", "working"]));
    assert.deepEqual(rings, []);
    await world.json(["send", id, "Say hello"]);
    await world.session({ id, title: "Say hello" });
  });

  it("sees a question in plan mode with no hook", async () => {
    const options = ["Red", "Blue"].map((label) => ({ label, description: "A colour" }));
    const input = { questions: [{ id: "colour", header: "Colour", question: "Which colour?", options }] };
    // Codex holds the tool back from the request, for a script to look up.
    const source = `ALL_TOOLS.find((tool) => tool.name === "message_user__request_user_input").name;
text(await tools.message_user__request_user_input(${JSON.stringify(input)}));`;
    world.model.on("Plan it", { calls: [script(source)] }, heldReply().step);
    const terminal = await world.openOutside();
    await terminal.submit("/plan");
    await terminal.shows("Plan mode");
    await terminal.submit("Plan it");

    await world.session({ state: "needs-input", detail: "Which colour?" });
    await terminal.shows("None of the above");
    await terminal.tap("\r");
    await world.session({ state: "working" });
  });

  for (const where of ["elsewhere", "by Handbell"]) {
    it(`needs input for a question that the model asks as it works on, in a session started ${where} @full`, async () => {
      const questions = [{ title: "Which colour?", options: ["Red", "Blue"] }];
      const [asking, answered] = [heldReply({ calls: [rig.tools.sleep(0)] }), heldReply()];
      world.model.on(
        "Paint it",
        { calls: [{ name: "request_user_input_async", input: { questions } }] },
        asking.step,
        answered.step,
      );
      const rings = await world.listenForRings();
      const terminal = where === "elsewhere" ? await world.openOutside() : world.cliInTerminal(["start", "codex"]);
      await terminal.shows(rig.readyText);

      await terminal.submit("Paint it");

      const { id } = await world.session({ state: "needs-input", detail: /Which colour/ });
      await ringsReach(rings, ["needs-input"]);
      if (where === "elsewhere") for (const key of ["\x1b[1;2D", "\x1b[B", "\r"]) await terminal.tap(key);
      else await world.json(["answer", id, "Blue"]);
      await terminal.shows(/Re: Which colour|Messages to be submitted/);
      asking.release();
      await until("the answer", () => /answer\W+Blue/.test(world.model.requests.at(-1).raw));
      await world.session({ id, state: "working" });
    });
  }

  it("holds the opening prompt until the dialogs of a first start are answered, and keeps the id that it gave @full", async () => {
    const path = join(world.home, ".codex", "config.toml");
    world.write(path, world.read(path).replace(rig.model, "gpt-5.5"));
    const cwd = join(world.home, "new");
    await world.run("git", ["init", cwd]);
    const { id } = await world.json(["start", "codex", "--detach", "--prompt", "Say hello"], { cwd });

    for (const [detail, option] of [
      [/Trust this folder/, "Trust and continue"],
      [/Meet GPT/, "Use existing model"],
    ] as const) {
      await world.session({ state: "needs-input", detail });
      await world.json(["answer", id, option]);
    }
    await asked("Say hello");
    assert.equal(world.model.requests[0].model, "gpt-5.5");

    const named = await world.session({ startId: id, state: "ready", title: "Say hello" });
    assert.notEqual(named.id, id);
    await world.json(["stop", id]);
    await killHub(world);
    assert.partialDeepStrictEqual(await world.json(["sessions"]), [{ id: named.id, startId: id, state: "idle" }]);
    assert.equal((await world.json(["adopt", id, "--detach"])).id, named.id);
  });

  it("counts a fork's tokens without those of the session that it came from @full", async () => {
    await world.runOutside("The first turn");
    const [{ id }] = await world.json(["sessions"]);
    await world.run("codex", ["exec", "--skip-git-repo-check", "fork", id, "The fork's turn"]);
    assert.deepEqual(
      (await world.json(["sessions"])).map(({ tokens }) => tokens),
      [120, 120],
    );
  });

  it("lists an archived session with the way back, and adopts a compressed one @full", async () => {
    world.model.on("Feed the pelican", { text: "Fed." });
    await world.runOutside("Feed the pelican");
    const { id, transcript } = await world.session({ state: "idle" });

    await world.run("codex", ["archive", id]);
    await world.session({ id, archived: true, tokens: 120 });
    await assert.rejects(world.ask("adopt", { id }), new RegExp(`Run "codex unarchive ${id}" first`));
    await assert.rejects(world.ask("mark", { id, archived: false }), /codex unarchive/);
    await world.run("codex", ["unarchive", id]);
    world.write(`${transcript}.zst`, zstdCompressSync(world.read(transcript)));
    rmSync(transcript);
    await world.session({ id, archived: undefined, transcript: `${transcript}.zst` });

    await world.json(["adopt", id, "--detach"]);
    await world.screenShows(id, "Fed.");
  });

  it("lists the files of older versions, by what the user said", async () => {
    const said = (text) => ({ type: "message", role: "user", content: [{ type: "input_text", text }] });
    const at = (type, payload) => ({ timestamp: "2025-10-01T10:00:00.000Z", type, payload });
    const usage = { total_token_usage: { total_tokens: 70 }, last_token_usage: { total_tokens: 70 } };
    const fromEditor =
      "# Context from my IDE setup:\n\n## Open tabs:\n- a.ts\n\n## My request for Codex:\nMend the build\n";
    const files = {
      bare: [
        { id: "bare", timestamp: "2025-08-01T10:00:00.000Z", git: { branch: "main" } },
        { record_type: "state" },
        said("<environment_context>\n  <cwd>/work/old</cwd>\n</environment_context>"),
        said("Add a cache"),
      ],
      events: [
        at("session_meta", { id: "events", cwd: "/work/app" }),
        at("response_item", said("# AGENTS.md instructions for /work/app\n\nBe brief.")),
        at("event_msg", { type: "user_message", message: fromEditor }),
        at("turn_context", { model: "gpt-5-codex" }),
        ...[null, usage, usage].map((info) => at("event_msg", { type: "token_count", info })),
      ],
      unused: [at("session_meta", { id: "unused", cwd: "/work/app" })],
    };
    for (const [id, records] of Object.entries(files)) {
      const text = records.map((record) => `${JSON.stringify(record)}\n`).join("");
      world.write(join(world.home, ".codex/sessions/2025/10/01", `rollout-${id}.jsonl`), text);
    }

    const listed = (await world.json(["sessions"])).map(({ id, title, cwd, model, tokens }) => [
      id,
      title,
      cwd,
      model,
      tokens,
    ]);

    assert.deepEqual(listed.sort(), [
      ["bare", "Add a cache", "/work/old", undefined, undefined],
      ["events", "Mend the build", "/work/app", "gpt-5-codex", 70],
    ]);
  });
});
