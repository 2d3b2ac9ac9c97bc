import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { program } from "../../../src/agents/pi/program";
import { piRig as rig } from "../../support/rigs/pi";
import { throughout, until } from "../../support/until";
import { type World, worldPerTest } from "../../support/world";

describe("pi: sessions", () => {
  let world: World;
  worldPerTest([rig], (created) => {
    world = created;
  });

  const inHome = (...names) => join(world.home, rig.homeFolder, ...names);
  const titles = async (options?) => (await world.json(["sessions"], options)).map(({ title }) => title);

  it("takes a session's name, or what was typed rather than what it expanded to", async () => {
    world.write(inHome("skills/tidy/SKILL.md"), "---\nname: tidy\ndescription: Tidies\n---\nA long method.\n");
    world.write("notes.txt", "Many notes.\n");
    await world.run("pi", ["-p", "--name", "The name", "The prompt"]);
    await world.run("pi", ["-p", "/skill:tidy the attic"]);
    await world.run("pi", ["-p", "@notes.txt", "Sum this up"]);
    assert.match(world.model.requests[1].raw, /A long method/);
    assert.deepEqual(await titles(), ["Sum this up", "/skill:tidy the attic", "The name"]);
  });

  it("does not take the pi that Doctor asks for its version for one of the user's @full", async () => {
    const slowPi = world.write(
      join(world.root, "slow/pi"),
      `#!/usr/bin/env node
      process.title = "pi";
      setInterval(() => require("fs").existsSync("${world.root}/answer") && process.exit(), 50);`,
    );
    chmodSync(slowPi, 0o755);
    // With a package, only Doctor asks.
    world.write(join(world.root, "slow/package.json"), JSON.stringify({ name: program.npmPackage, version: "99.0.0" }));
    const doctor = world.cli(["doctor"], { env: { HANDBELL_PI_BIN: slowPi } });
    const { pid } = await until("Doctor to ask", async () => (await world.processes(/^pi\b/))[0]);
    await world.sessions();
    world.write(join(world.root, "answer"), "");

    const { stdout } = await doctor;
    assert.match(stdout, /slow.pi does not tell its version/);
    // By its pid, since Doctor also sees the pi of any test that runs beside this one.
    assert.doesNotMatch(stdout, new RegExp(`Process ${pid} has not said`));
  });

  it("counts a fork's tokens and cost from where it forked", async () => {
    await world.runOutside("Begin here");
    const [origin] = await world.json(["sessions"]);
    await world.run("pi", ["-p", "--fork", origin.transcript, "--model", "scripted/second", "Go on"]);
    const [fork] = await world.json(["sessions"]);
    assert.deepEqual([fork.model, fork.tokens, fork.costUsd], ["scripted/second", 120, origin.costUsd]);
    assert.equal(origin.costUsd.toFixed(6), "0.000200");
  });

  it("finds sessions in the folder that the variable or the setting names", async () => {
    const env = { PI_CODING_AGENT_SESSION_DIR: join(world.root, "flat") };
    await world.runOutside("By variable", rig, { env });
    const settings = JSON.parse(world.read(inHome("settings.json")));
    world.write(inHome("settings.json"), JSON.stringify({ ...settings, sessionDir: "~/kept" }));
    await world.runOutside("By setting");
    assert.deepEqual(await titles({ env }), ["By setting", "By variable"]);
  });

  it("lists and adopts a session of the first format @full", async () => {
    const timestamp = "2025-11-20T10:00:00.000Z";
    const records = [
      { type: "session", id: "first-format", timestamp, cwd: world.project, provider: "scripted", modelId: "second" },
      { type: "message", timestamp, message: { role: "user", content: "Remember the word quince" } },
    ];
    world.write(inHome("sessions/--old--/old.jsonl"), records.map((record) => `${JSON.stringify(record)}\n`).join(""));
    const [{ id, title, model, updatedAt }] = await world.json(["sessions"]);
    assert.deepEqual(
      [id, title, model, updatedAt],
      ["first-format", "Remember the word quince", "scripted/second", timestamp],
    );
    await world.json(["adopt", id, "--detach", "--prompt", "Which word"]);
    assert.match((await until("the prompt", () => world.model.requestsFor("Which word")[0])).raw, /quince/);
  });

  it("asks whether to trust a project, and submits the opening prompt only after the answer @full", async () => {
    world.write(".pi/extensions/local.js", "module.exports = () => {};");
    const { id, state, detail } = await world.json(["start", "pi", "--detach", "--prompt", "Begin now"]);
    assert.equal(state, "needs-input");
    assert.match(detail, /Trust project folder/);
    await world.json(["answer", id, "Do not trust (this session only)"]);
    await world.session({ title: "Begin now", state: "ready" });
  });

  it("types nothing into a picker that a person has open, and does not ring for it @full", async () => {
    const rings = await world.listenForRings();
    const terminal = world.cliInTerminal(["start", "pi"]);
    await terminal.shows(rig.readyText);
    const { id } = await world.session({ state: "ready" });
    await terminal.submit("/model");
    await terminal.shows("Model Name");
    assert.deepEqual(await world.json(["send", id, "Wait your turn"]), { waiting: true });
    await throughout(2000, () => assert.deepEqual([rings, world.model.requests], [[], []]));
    await terminal.tap("\x1b");
    await until("the prompt", () => world.model.requestsFor("Wait your turn")[0]);
  });

  it("works while a person's own shell command runs @full", async () => {
    const terminal = world.cliInTerminal(["start", "pi"]);
    await terminal.shows(rig.readyText);
    const { id } = await world.session({ state: "ready" });
    await terminal.submit("!sleep 600");
    await world.session({ id, state: "working" });
    assert.equal((await world.json(["interrupt", id])).state, "ready");
  });
});

describe("pi: its process", () => {
  it("is known by its command line on each system", () => {
    const own = [
      "pi",
      "pi-rpc",
      "/opt/pi/pi --continue",
      "node /usr/local/bin/pi -p",
      '"C:\\Program Files\\nodejs\\node.exe"  "C:\\Users\\A B\\npm\\node_modules\\@earendil-works\\pi-coding-agent\\dist\\bundle\\cli.js"',
      '"C:\\My Tools\\pi.exe" -c',
    ];
    const others = ["pip install x", "vim /home/pi", "node /home/pi/server.js", "node cli.js start pi", "ssh pi"];
    assert.deepEqual([...own, ...others].filter(program.isProcess), own);
  });
});
