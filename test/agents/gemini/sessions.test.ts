import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { chmodSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { geminiSettings, geminiRig as rig } from "../../support/rigs/gemini";
import { heldReply } from "../../support/scripted-model";
import { throughout, until } from "../../support/until";
import { type World, worldPerTest } from "../../support/world";

const RULE = "Every note ends with a full stop.";
const RULES = `context:\n  - content: ${RULE}\n    match: ["*.md"]\n    when: before\n`;

describe("gemini: in particular", () => {
  let world: World;
  worldPerTest([rig], (created) => {
    world = created;
  });

  const inHome = (path: string) => join(world.home, ".gemini", path);
  const configure = (settings: object) =>
    world.write(inHome("settings.json"), `// Mine\n${JSON.stringify({ ...geminiSettings, ...settings })}`);
  const start = async (...options: string[]) => (await world.json(["start", "gemini", "--detach", ...options])).id;
  const asked = (phrase) => until(`the model to be asked "${phrase}"`, () => world.model.requestsFor(phrase).at(-1));

  it("is not run as root, for whom it loads settings that it denies to others", async () => {
    assert.notEqual((await world.run("id", ["-u"])).stdout.trim(), "0");
  });

  it("lists a session in the older format, and once only after Gemini has converted it @full", async () => {
    const id = "5b0c1f0e-7a44-4c57-9d0a-2f6e8c1b3a90";
    const projectHash = createHash("sha256").update(world.project).digest("hex");
    const timestamp = new Date(Date.now() - 3_600_000).toISOString();
    const messages = [
      { id: "1", timestamp, type: "user", content: "Remember the word quince" },
      { id: "2", timestamp, type: "gemini", content: "Quince it is.", model: rig.model, tokens: { total: 7 } },
    ];
    const session = { sessionId: id, projectHash, startTime: timestamp, lastUpdated: timestamp, messages };
    const name = `session-${timestamp.slice(0, 16).replace(":", "-")}-${id.slice(0, 8)}.json`;
    world.write(inHome(`tmp/${projectHash}/chats/${name}`), JSON.stringify(session, null, 2));
    await world.session({ id, title: "Remember the word quince", cwd: world.project, tokens: 7, state: "idle" });

    await world.json(["adopt", id, "--detach", "--prompt", "Which word was it"]);
    assert.match((await asked("Which word was it")).raw, /Quince it is/);
    await world.session({ id, tokens: 127, transcript: /\.jsonl$/ });
    assert.equal((await world.sessions()).length, 1);
  });

  it("keeps an adoption's prompt back until the history is loaded, however slowly Gemini starts @full", async () => {
    world.model.on("Remember the word quince", { text: "Quince it is." });
    await world.runOutside("Remember the word quince");
    const [{ id }] = await world.json(["sessions"]);
    // Gemini looks at the repository as it starts, with its prompt box already drawn.
    chmodSync(world.write("bin/git", '#!/bin/sh\nsleep 2\nPATH="/usr/bin:/bin" exec git "$@"\n'), 0o755);
    configure({ general: { ...geminiSettings.general, checkpointing: { enabled: true } } });
    const env = { PATH: `${join(world.project, "bin")}:${world.env.PATH}` };

    await world.json(["adopt", id, "--detach", "--prompt", "Which word was it"], { env });

    assert.match((await asked("Which word was it")).raw, /Quince it is/);
  });

  it("does not call a session idle that /resume has opened without a hook @full", async () => {
    await world.json(["connect", "gemini"]);
    await world.runOutside("The earlier talk");
    const terminal = await world.openOutside();
    await world.session({ state: "ready" });
    const { id } = await world.session({ title: "The earlier talk", state: "idle" });

    await terminal.submit("/resume");
    await terminal.shows(/#1 .*The earlier talk/);
    await terminal.tap("\r");
    await world.session({ id, state: "unknown" });
    assert.equal((await world.cli(["adopt", id, "--detach"])).code, 3);

    await terminal.shows("Nothing is scripted");
    await terminal.submit("Go on");
    await asked("Go on");
    await world.session({ id, state: "ready" });
    assert.equal((await world.sessions()).length, 1);
  });

  it("tells a hub that starts later of a question, and of a turn that goes on after one call was refused @full", async () => {
    await world.json(["connect", "gemini"]);
    await world.json(["hub", "stop"]);
    const next = heldReply();
    const calls = [rig.tools.read(world.write("a.txt", "text")), rig.tools.askToCreate("made")];
    world.model.on("Do two things", { calls }, next.step);
    const terminal = await world.openOutside();
    await terminal.submit("Do two things");
    await terminal.shows(rig.dialog.text);
    await world.session({ state: "needs-input", detail: /touch 'made'/ });

    await terminal.tap("3");
    await until("the results", () => world.model.requests.at(-1)?.results.length === 2);
    await world.session({ state: "working" });
    next.release();
    await world.session({ state: "ready" });
  });

  it("stays ready after a command of the user's own, and after compression @full", async () => {
    await world.json(["connect", "gemini"]);
    world.model.on("Fail now", { status: 400, message: "The scripted model refuses." });
    const terminal = await world.openOutside();
    await terminal.submit("Say something");
    await terminal.shows("Nothing is scripted");
    await terminal.submit("/compress");
    await terminal.shows(/ompress(ed|ion)/);
    await terminal.tap("!");
    await terminal.submit("echo $((6 * 7))");
    await terminal.shows("42");
    await throughout(1500, async () => assert.equal((await world.sessions())[0].state, "ready"));

    await terminal.tap("\x1b");
    await terminal.submit("Fail now");
    await world.session({ state: "ready", title: "Say something", detail: /^API error: The scripted model refuses\./ });
  });

  it("keeps its session and its first prompt through the trust dialog, which restarts it @full", async () => {
    await world.json(["connect", "gemini"]);
    const cwd = join(world.home, "untrusted");
    mkdirSync(cwd);
    world.handOver();
    const { id } = await world.json(["start", "gemini", "--detach", "--prompt", "Say something"], { cwd });
    await world.session({ id, state: "needs-input", detail: /Do you trust/ });
    await world.json(["answer", id, "Trust folder"]);
    await world.screenShows(id, "Nothing is scripted");
    await world.session({ id, state: "ready", title: "Say something" });
  });

  it("answers the model's own question @full", async () => {
    const options = ["Red", "Blue"].map((label) => ({ label, description: "A colour" }));
    const questions = [{ question: "Which colour?", header: "Colour", type: "choice", options }];
    world.model.on("Ask me", { calls: [{ name: "ask_user", input: { questions } }] }, ({ results }) => ({
      text: `You chose ${/Red|Blue/.exec(results[0])}.`,
    }));
    const id = await start("--prompt", "Ask me");
    await world.session({ id, state: "needs-input", detail: /Which colour\?/ });
    await world.json(["answer", id, "blue"]);
    await world.screenShows(id, "You chose Blue.");
  });

  it("never types a prompt into shell mode", async () => {
    const id = await start();
    const terminal = world.cliInTerminal(["attach", id]);
    await terminal.shows(rig.readyText);
    await terminal.tap("!");
    await terminal.shows("Type your shell command");
    assert.equal((await world.cli(["send", id, "touch ran"])).code, 3);
  });

  for (const [look, ui, env] of [
    ["with no title and no background", { hideWindowTitle: true, useBackgroundColor: false }, {}],
    ["in true colour on the alternate screen", { useAlternateBuffer: true }, { COLORTERM: "truecolor" }],
  ] as const) {
    it(`is driven ${look} @full`, async () => {
      configure({ ui });
      const slow = heldReply({ calls: [rig.tools.askToCreate("made")] });
      world.model.on("Make it", slow.step, { text: "Made." });
      const { id } = await world.json(["start", "gemini", "--detach", "--prompt", "Make it"], { env });
      await asked("Make it");
      await world.session({ id, state: "working" });
      slow.release();
      await world.session({ id, state: "needs-input" });
      await world.json(["answer", id, rig.dialog.allow]);
      await world.screenShows(id, "Made.");
      await world.session({ id, state: "ready" });
    });
  }

  it("holds every blind write of a response, by relative path too, and lets the retries through", async () => {
    await world.json(["connect", "gemini"]);
    world.write("AGENTS.yaml", RULES);
    const calls = [rig.tools.write("new.md", "New."), rig.tools.edit(world.write("old.md", "Old"), "Old", "Older.")];
    let meanwhile;
    const retry = ({ results }) => {
      meanwhile = {
        told: results.map((text) => text.includes(RULE)),
        files: ["new.md", "old.md"].map((name) => world.read(name)),
      };
      return { calls };
    };
    world.model.on("Write two notes", { calls }, retry, { text: "Written." });
    await world.run("gemini", ["--approval-mode=auto_edit"], { input: "Write two notes" });
    assert.deepEqual(meanwhile, { told: [true, true], files: [undefined, "Old"] });
    assert.deepEqual([world.read("new.md"), world.read("old.md")], ["New.", "Older."]);
  });

  it("shows a rule to a subagent although its parent has seen it @full", async () => {
    await world.json(["connect", "gemini"]);
    world.write("AGENTS.yaml", RULES);
    const write = (name) => ({ calls: [rig.tools.write(name, "Text.")] });
    const delegate = { calls: [rig.tools.subagent("Write the child's note")] };
    world.model.on("Write, then delegate", write("a.md"), write("a.md"), delegate, { text: "Done." });
    world.model.on("Write the child's note", write("b.md"), write("b.md"), { text: "Done." });
    await world.run("gemini", ["--approval-mode=auto_edit"], { input: "Write, then delegate" });
    const { results } = world.model.requestsFor("Write the child's note").at(-1);
    assert.deepEqual(
      results.map((text) => text.includes(RULE)),
      [true, false],
    );
    assert.deepEqual([world.read("a.md"), world.read("b.md")], ["Text.", "Text."]);
  });

  it("says in doctor what keeps its hooks from running @full", async () => {
    await world.json(["connect", "gemini"]);
    const remedies = async () => {
      const { checks } = JSON.parse((await world.cli(["--json", "doctor"])).stdout).find(
        ({ agent }) => agent === "gemini",
      );
      return checks.filter(({ status }) => status === "problem").map(({ remedy }) => remedy);
    };
    assert.deepEqual(await remedies(), []);
    await world.run("gemini", ["extensions", "disable", "handbell"]);
    configure({ hooksConfig: { enabled: false } });
    assert.match((await remedies()).join("\n"), /hooksConfig\.enabled.*\n.*gemini extensions enable handbell/);
  });
});
