import assert from "node:assert/strict";
import { join } from "node:path";
import { claudeRig as rig } from "../../support/rigs/claude";
import { heldReply } from "../../support/scripted-model";
import { until } from "../../support/until";
import { type World, worldPerTest } from "../../support/world";

describe("claude: as people have it set up", () => {
  let world: World;
  worldPerTest([rig], (created) => {
    world = created;
  });
  const asked = (phrase) => until(`the model to be asked "${phrase}"`, () => world.model.requestsFor(phrase).at(-1));
  const start = async (env = {}) => (await world.json(["start", "claude", "--detach"], { env })).id;
  const converse = async (id: string, text: string) => {
    world.model.on(text, { text: `Heard: ${text}` });
    assert.deepEqual(await world.ask("send", { id, text }), { waiting: false });
    await world.screenShows(id, `Heard: ${text}`);
    await world.session({ id, state: "ready" });
  };

  it("takes a suggested prompt for no draft, and a draft of one letter for one", async () => {
    const suggestion = heldReply({ text: "run the tests" });
    world.model.on("SUGGESTION", suggestion.step);
    const id = await start({ CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION: "1" });
    for (const text of ["First", "Second"]) await converse(id, text);
    // Claude drops a suggestion that comes before it has drawn the turn's end.
    suggestion.release();
    await world.screenShows(id, "run the tests");

    const terminal = world.cliInTerminal(["attach", id]);
    await terminal.shows("run the tests");
    await terminal.tap("x");
    await terminal.shows(/❯.x$/m);
    await terminal.tap("\x01");
    assert.match((await world.cli(["send", id, "Third"])).stderr, /unsent text/);
    await terminal.tap("\x0b");
    await until("the suggestion", async () => /❯.run the tests/.test((await world.ask("output", { id })).text));

    await converse(id, "Third");
  });

  it("lists a conversation once after the agent view has moved it, and types nothing into that view @full", async () => {
    const first = await start();
    await converse(first, "Remember the word plum");
    const terminal = world.cliInTerminal(["attach", first]);
    await terminal.shows("Heard: Remember");

    await terminal.tap("\x1b[D");

    await terminal.shows("describe a task for a new session");
    const { id } = await until("the moved session", async () =>
      (await world.sessions()).find(({ owner }) => owner?.kind === "background" && owner.keeper),
    );
    await until("a spare", async () => (await world.run("grep", ["-r", '"spare":true', "../.claude/sessions"])).stdout);
    await until(
      "its doorbell",
      async () =>
        world.read(join(world.stateFolder, `doorbells/claude.${(await world.session({ id })).owner.pid}`)) !==
        undefined,
    );
    assert.match((await world.json(["send", id, "Which word was it"])).note, /as a message, and is not typed/);
    assert.match((await asked("Which word was it")).raw, /The user wrote this in Handbell/);
    assert.match(world.model.requestsFor("Which word was it")[0].raw, /word plum/);
    await terminal.shows("describe a task for a new session");
    assert.deepEqual(
      (await world.sessions()).map((session) => session.id),
      [id],
    );
    assert.equal((await world.cli(["adopt", first, "--detach"])).code, 3);
  });

  it("is driven in screen-reader mode @full", async () => {
    const id = await start({ CLAUDE_AX_SCREEN_READER: "1" });
    await converse(id, "$ Hello\nthere");
    world.model.on("Make it", { calls: [rig.tools.askToCreate(join(world.project, "made"))] }, { text: "Made." });

    await world.json(["send", id, "Make it"]);

    await world.session({ id, state: "needs-input", detail: /touch.*Do you want to proceed/ });
    assert.equal((await world.cli(["send", id, "Hello"])).code, 3);
    await world.json(["answer", id, "Yes"]);
    await world.screenShows(id, "Made.");
    assert.equal(world.read("made"), "");
  });

  it("is typed into as usual when it ignores the user's key bindings, and whatever its status line says", async () => {
    const bindings = [
      { context: "Chat", bindings: { enter: "chat:newline", "ctrl+s": "chat:submit" } },
      { context: "Global" },
    ];
    world.write(join(world.home, ".claude/keybindings.json"), JSON.stringify({ bindings }));
    const settings = join(world.home, ".claude/settings.json");
    const statusLine = { type: "command", command: "echo 'PR 12: ctrl+enter to open'" };
    world.write(settings, JSON.stringify({ ...JSON.parse(world.read(settings)), statusLine }));
    const id = await start();
    await world.screenShows(id, "PR 12");

    await converse(id, "Hello");
  });

  it("gets a prompt as a message where no key submits", async () => {
    const bindings = [{ context: "Chat", bindings: { enter: "chat:newline" } }];
    world.write("../.claude/keybindings.json", JSON.stringify({ bindings }));
    const id = await start();
    await until("its doorbell", async () => (await world.run("ls", [join(world.stateFolder, "doorbells")])).stdout);

    const { stderr } = await world.cli(["send", id, "Say hello"]);

    assert.match(stderr, /no key for submitting/);
    await asked("Say hello");
    assert.doesNotMatch((await world.ask("output", { id })).text, /❯.Say hello/);
  });
});
