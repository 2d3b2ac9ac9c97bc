import assert from "node:assert/strict";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { commitAll } from "../support/repository";
import { heardByMock, mockRig } from "../support/rigs/mock";
import { heldReply } from "../support/scripted-model";
import { linkBySsh } from "../support/sshd";
import { tasksIn } from "../support/tasks";
import { until } from "../support/until";
import { World, worldForSteps } from "../support/world";

describe("the command line, over several machines", () => {
  let near: World;
  let far: World;
  let network;
  let id: string;
  const there = (...args: string[]) => near.json([...args, "--host", "far"]);
  const hubPidOf = (world: World) => world.read(join(world.stateFolder, "hub.pid"));
  const standIn = (script: string) =>
    chmodSync(far.write(join(far.stateFolder, "bin/handbell"), `#!/bin/sh\n${script}\n`), 0o700);

  worldForSteps([mockRig], async (created) => {
    near = created;
    far = await World.create(mockRig);
    near.troubleSources.push(() => far.complaints());
    near.onDispose(() => far.dispose());
    near.env.SECRET_OF_NEAR = "kept-here";
    network = await linkBySsh(near, far);
    far.write(join(far.home, ".profile"), `${far.read("../.profile")}export KEY_OF_FAR=found\necho Welcome\n`);
    far.write("a.txt", "first\n");
    await commitAll(far);
    await near.run("git", ["clone", "-q", far.project, near.project]);
    await Promise.all([near.runOutside("Words of near"), far.runOutside("Words of far")]);
  });

  it("says that Handbell is missing there, too old or too new, and installs it over SSH", async () => {
    assert.equal((await near.json(["hosts", "add", "far"])).state, "not-installed");
    standIn("echo \"error: unknown command '$1'\" >&2; exit 2");
    assert.equal((await near.json(["hosts"]))[0].state, "outdated");
    standIn("echo 'Handbell cannot start: it ran on /old/node, which is gone' >&2; exit 1");
    assert.match((await near.json(["hosts"]))[0].problem, /Node.js .* is gone from far.*hosts install far/);
    standIn(`echo '{"bridge":2,"version":"9.0.0"}'; cat`);
    assert.match((await near.json(["hosts"]))[0].problem, /9\.0\.0 on far is too new.*Update Handbell on this machine/);

    const installed = await near.json(["hosts", "install", "far"]);

    assert.deepEqual(installed, {
      host: "far",
      state: "connected",
      version: (await near.json(["hub", "status"])).version,
    });
    assert.deepEqual(JSON.parse(near.read(join(near.stateFolder, "hosts.json"))), { format: 1, hosts: ["far"] });
    assert.equal((await near.cli(["hosts", "add", "--", "-oProxyCommand=x"])).code, 2);
  });

  it("lists, searches and counts both, once each, and only when asked to", async () => {
    network.addName("twin");
    await linkBySsh(near, near, { name: "self" });
    for (const host of ["twin", "self"]) await near.json(["hosts", "add", host]);
    const placesOf = (rows) => rows.map(({ title, host }) => `${title} ${host}`).sort();
    const both = ["Words of far far", "Words of near undefined"];

    assert.deepEqual(
      (await near.json(["hosts"])).map(({ state }) => state),
      ["connected", "duplicate", "duplicate"],
    );
    assert.deepEqual(placesOf(await near.json(["sessions", "--all-hosts"])), both);
    for (const host of ["twin", "self"]) await near.json(["hosts", "remove", host]);
    assert.deepEqual(placesOf(await near.json(["sessions"])), [both[1]]);
    assert.deepEqual(placesOf(await near.json(["search", "words", "--all-hosts"])), both);
    const { rows, total } = await near.json(["usage", "--all-hosts"]);
    assert.deepEqual([rows.map(({ host }) => host), total.input], [[undefined, "far"], 2 * rows[0].input]);
  });

  it("adopts, sends to and reads a session there, with that machine's environment and none of this one's", async () => {
    [{ id }] = await there("sessions");
    far.model.on("Say it", { text: "Said on far." });

    const { owner } = await there("adopt", id, "--detach");

    assert.equal((await there("send", id, "Say it", "--wait")).response, "Said on far.");
    assert.match((await there("read", id)).text, /Words of far.*Said on far/s);
    const env = readFileSync(`/proc/${owner.pid}/environ`, "utf8");
    assert.deepEqual(
      [env.includes("KEY_OF_FAR=found"), env.includes("kept-here"), near.model.requests.length],
      [true, false, 1],
    );
    const refusal = await near.cli(["adopt", id, "--detach", "--host", "far"]);
    assert.deepEqual(
      [refusal.code, refusal.stderr.includes(`handbell attach --host far ${id}`)],
      [3, true],
      refusal.stderr,
    );
  });

  it("goes on waiting for an answer through a drop", async () => {
    const held = heldReply({ text: "Said late." });
    far.model.on("Take your time", held.step);
    const terminal = near.cliInTerminal(["send", id, "Take your time", "--wait", "--host", "far"]);
    await far.session({ id, state: "working" });

    network.drop();
    await terminal.shows("far is out of reach");
    held.release();
    network.start();

    await terminal.shows("Said late.");
    await terminal.ended();
  });

  it("rings a window of another machine beside one there, and again for one that was looking but asleep", async () => {
    const open = async (window) => {
      const [hub, rings] = [await far.hub(), []];
      hub.onNotice("ring", (notice) => rings.push(...notice.rings));
      await hub.request("window", { folders: [], focused: false, ...window });
      return { hub, rings };
    };
    await far.session({ id, unread: true });
    const desk = await open({ folders: [far.project], focused: true });
    const asleep = await open({ isRemote: true, focused: true, watching: `${mockRig.agent}:${id}` });

    await far.json(["send", id, "Say it", "--wait"]);
    await until("both to ring", () => desk.rings.length > 0 && asleep.rings.length > 0);
    const [rungAtDesk, awake] = [desk.rings.length, await open({ isRemote: true })];

    await until("the ring to be made up for", () => awake.rings.length === 1);
    assert.deepEqual([desk.rings.length, (await far.session({ id })).unread], [rungAtDesk, true]);
    await awake.hub.request("window", {
      folders: [],
      isRemote: true,
      focused: true,
      watching: `${mockRig.agent}:${id}`,
    });
    assert.ok(!(await far.session({ id })).unread);
    for (const { hub } of [desk, asleep, awake]) hub.close();
  });

  it("attaches a terminal here to it", async () => {
    const terminal = near.cliInTerminal(["attach", id, "--host", "far"]);
    await terminal.shows("Said on far.");
    await terminal.tap("typed here");
    await until("the keys to arrive", () => heardByMock(far, "keys").some(({ keys }) => keys.includes("typed here")));
    terminal.press("\x1d");
    await terminal.ended();
  });

  it("shows its sessions as unknown while it is out of reach, and its agents go on", async () => {
    const hub = hubPidOf(far);
    network.drop();

    const { code, stdout, stderr } = await near.cli(["--json", "sessions", "--all-hosts"]);

    const remote = JSON.parse(stdout).find(({ host }) => host);
    assert.deepEqual([code, remote.id, remote.state, remote.owner], [0, id, "unknown", undefined]);
    assert.ok(Date.now() - Date.parse(remote.lastSeenAt) < 120_000);
    assert.match(stderr, /No answer from far: Connection (reset|closed) by/);
    network.start();
    assert.deepEqual([(await there("sessions"))[0].state, hubPidOf(far)], ["ready", hub]);
    await there("stop", id);
  });

  it("never asks for a password or about a host key, and says which it wants", async () => {
    const asked = join(near.root, "asked");
    const env = { SSH_ASKPASS: near.write("../askpass", `#!/bin/sh\ntouch ${asked}\n`), SSH_ASKPASS_REQUIRE: "force" };
    chmodSync(env.SSH_ASKPASS, 0o700);
    network.addName("stranger", "HostKeyAlias another");
    network.addName("locked", `IdentityFile ${join(near.root, "ssh/host")}`);

    const [stranger, locked] = await Promise.all(
      ["stranger", "locked"].map((host) => near.cli(["sessions", "--host", host], { env })),
    );

    assert.match(stranger.stderr, /host key.*Run ssh stranger/);
    assert.match(locked.stderr, /wants a password.*ssh-add/);
    assert.equal(existsSync(asked), false);
  });

  it("runs a task in a worktree there, and applies its work here if the base commit is here", async () => {
    const tasks = tasksIn(near, ["--host", "far", "--cwd", far.project, "--worktree"]);
    const writing = (name: string) => ({
      calls: [mockRig.tools.shell(`echo from far > ${name}`)],
    });
    const held = heldReply({ text: "Written." });
    far.model.on("Write one", writing("one.txt"), held.step);
    const running = tasks.run("Write one");
    const pid = await until("the task to run there", async () => (await far.ask("tasks", {})).tasks[0]?.pid);
    await until("it to have the login's environment", () =>
      readFileSync(`/proc/${pid}/environ`, "utf8").includes("KEY_OF_FAR"),
    );
    held.release();
    const task = await running;
    near.write("a.txt", "my own edit\n");

    const { files } = await near.json(["worktree", "apply", task.id]);

    assert.deepEqual(
      [files, near.read("one.txt"), near.read("a.txt"), far.read("one.txt")],
      [["one.txt"], "from far\n", "my own edit\n", undefined],
    );
    assert.deepEqual(
      (await near.json(["task", "list", "--all-hosts"])).map((one) => [one.id, one.host]),
      [[task.id, "far"]],
    );
    assert.match((await near.cli(["task", "log", task.remoteId, "--host", "far"])).stdout, /Written\./);

    const { path } = await near.json(["worktree", "path", task.id]);
    far.write(join(path, "one.txt"), "from far, again\n");
    const { kept } = await near.json(["worktree", "apply", task.remoteWorktree]);
    assert.deepEqual([near.read("one.txt"), kept], ["from far, again\n", undefined]);
    far.write(join(path, "a.txt"), "the agent's edit\n");
    const conflict = await near.cli(["worktree", "apply", task.id]);
    assert.deepEqual([conflict.code, /hand-back|discard|one\.txt/.test(conflict.stderr)], [3, false], conflict.stderr);
    await near.json(["worktree", "discard", (await near.ask("worktrees", {}))[0].id, "--force"]);

    await near.json(["worktree", "discard", task.id, "--force"]);
    far.write("b.txt", "only there\n");
    await commitAll(far);
    far.model.on("Write two", writing("two.txt"), { text: "Written." });
    const refusal = await near.cli(["worktree", "apply", (await tasks.run("Write two")).id]);
    assert.deepEqual([refusal.code, await near.ask("worktrees", {})], [2, []]);
    assert.match(refusal.stderr, /lacks the commit .*Fetch it with git/);
  });

  it("lets an agent reach a listed host only with the grant, and then only read there", async () => {
    const cli = join(near.stateFolder, "bin/handbell");
    const configure = (delegation) => near.write(join(near.stateFolder, "config.json"), JSON.stringify({ delegation }));
    const { id: agent } = await near.json(["start", mockRig.agent, "--detach"]);
    let turns = 0;
    const byAgent = async (command: string) => {
      const prompt = `Try ${++turns}`;
      near.model.on(prompt, { calls: [mockRig.tools.shell(`${cli} ${command} 2>&1; true`)] }, ({ results }) => ({
        text: results[0],
      }));
      return (await near.json(["send", agent, prompt, "--wait"])).response;
    };
    const connections = network.connections;

    const listing = await byAgent("sessions --all-hosts");
    assert.deepEqual(
      [/may name only the hosts in the setting/.test(listing), listing.includes("Words of far")],
      [true, false],
    );
    assert.match(await byAgent("task run --host far x"), /may name only the hosts in the setting/);
    assert.match(await byAgent("hosts install far"), /Only a person may add/);
    configure({ hosts: ["far"] });
    assert.match(await byAgent("sessions --host far"), /needs a person's grant to read the sessions and tasks on far/);
    assert.equal(network.connections, connections);
    configure({ hosts: ["far"], grants: { "*": ["host", "write", "message"] } });
    assert.match(await byAgent("sessions --host far"), /Words of far/);
    assert.match(await byAgent(`adopt ${id} --detach --host far`), /may only read on far/);
  });

  it("refuses a damaged list of machines by name, and connects to nothing in it", async () => {
    const path = join(near.stateFolder, "hosts.json");
    const [whole, connections] = [near.read(path), network.connections];

    for (const damaged of ['{"format":1,"hosts":["far","far away"]}', '{"format":1,"hosts":"far"}', '{"hosts":["fa']) {
      near.write(path, damaged);
      const { code, stderr } = await near.cli(["sessions", "--all-hosts"]);
      assert.deepEqual([code, /hosts\.json is damaged/.test(stderr), near.read(path)], [1, true, damaged], stderr);
    }

    assert.equal(network.connections, connections);
    near.write(path, whole);
  });

  it("says so when the login shell there never starts @full", async () => {
    const profile = far.read("../.profile");
    far.write(join(far.home, ".profile"), "exec sleep 600\n");

    const { stderr } = await near.cli(["sessions", "--host", "far"]);

    far.write(join(far.home, ".profile"), profile);
    assert.match(stderr, /login shell there takes more than 15 seconds/);
  });

  it("uses an older hub there as it is, and does not stop it", async () => {
    const hub = hubPidOf(far);
    const { folder } = JSON.parse(far.read(join(far.stateFolder, "runtime/current.json")));
    far.write(
      join(folder, "build.json"),
      far.read(join(folder, "build.json")).replace(/"version":"\d/, '"version":"9'),
    );

    assert.match((await near.json(["hosts"]))[0].version, /^9/);

    assert.equal((await there("sessions"))[0].id, id);
    assert.equal(hubPidOf(far), hub);
  });
});
