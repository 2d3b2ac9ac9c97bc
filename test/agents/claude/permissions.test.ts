import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { claudeRig as rig } from "../../support/rigs/claude";
import { ringsReach } from "../../support/rings";
import { until } from "../../support/until";
import { type World, worldPerTest } from "../../support/world";

describe("claude: a permission prompt", () => {
  let world: World;
  worldPerTest([rig], (created) => {
    world = created;
    for (const name of ["first", "second", "third"])
      world.model.on(
        `Make the ${name}`,
        { calls: [rig.tools.askToCreate(join(world.project, name))] },
        { text: `Dealt with the ${name}.` },
      );
  });
  const openWindow = async () => {
    const window = await world.hub();
    await window.request("window", { folders: [world.project], focused: true });
    return window;
  };
  const request = async (name: string) =>
    until(
      `the request for the ${name}`,
      async () => (await world.sessions()).find(({ request }) => request?.summary.includes(name))?.request,
    );
  /** Claude ignores keys for a moment after a dialog opens, so this answers once it has rung, as a person would. */
  const allowIn = async (terminal, name: string) => {
    await world.session({ state: "needs-input", unread: true });
    await terminal.tap(rig.keys.allow);
    await terminal.shows(`Dealt with the ${name}.`);
  };
  const noHookWaits = () =>
    until("the hook to end", async () => (await world.processes(/hook\.js claude ask/)).length === 0);

  it("is answered by whichever of the window and the terminal comes first", async () => {
    await world.json(["connect", "claude"]);
    const window = await openWindow();
    const terminal = await world.openOutside();

    await terminal.submit("Make the first");
    const first = await request("first");
    await terminal.shows(rig.dialog.text);
    assert.equal(
      (await window.request("permission", { id: first.id })).body,
      `touch '${world.project}/first' && sleep 0`,
    );
    const agent = await world.hub();
    await agent.request("hello", { env: world.env, pid: terminal.pid });
    await assert.rejects(agent.request("answerPermission", { id: first.id, allow: true }), /Only a person/);
    assert.equal(await window.request("answerPermission", { id: first.id, allow: false }), true);
    assert.equal(await window.request("answerPermission", { id: first.id, allow: true }), false);
    await terminal.shows("Dealt with the first.");
    await world.ask("markRead", await world.session({ state: "ready", unread: true }));
    assert.match(world.model.requestsFor("Make the first").at(-1).results[0], /The user denied this/);

    await terminal.submit("Make the second");
    const second = await request("second");
    await allowIn(terminal, "second");
    await noHookWaits();

    await terminal.submit("Make the third");
    const third = await request("third");
    assert.equal(await window.request("answerPermission", { id: second.id, allow: false }), false);
    assert.equal(await window.request("answerPermission", { id: third.id, allow: true }), true);
    await terminal.shows("Dealt with the third.");
    assert.deepEqual(
      ["first", "second", "third"].map((name) => world.read(name)),
      [undefined, "", ""],
    );
  });

  it("is one of several for calls that are made together, each answered by itself", async () => {
    const paths = ["a", "b", "c"].map((name) => world.write(join(world.home, `${name}.txt`), `Text of ${name}`));
    world.model.on("Read all", { calls: paths.map(rig.tools.read) }, { text: "Dealt with the files." });
    await world.json(["connect", "claude"]);
    await openWindow();
    const terminal = await world.openOutside();
    const asks = (amount: number, first: string) =>
      until(
        `${amount} questions`,
        async () =>
          (await world.sessions()).find(
            ({ questions, request }) => questions?.length === amount && request.summary.includes(first),
          ),
        async () => JSON.stringify(await world.sessions()),
      );
    await terminal.submit("Read all");

    const { questions } = await asks(3, "a.txt");
    await terminal.shows(/a\.txt/);
    const listed = (await world.json(["questions"])).map(({ summary }) => summary.slice(-5));
    assert.deepEqual(listed, ["a.txt", "b.txt", "c.txt"]);
    await world.session({ unread: true });
    await terminal.tap(rig.keys.allow);
    const { id } = await asks(2, "b.txt");
    await world.json(["answer", questions.find(({ summary }) => summary.includes("c.txt")).id, "Allow"]);
    await world.json(["answer", id, "deny"]);

    await terminal.shows("Dealt with the files.");
    assert.deepEqual(
      world.model
        .requestsFor("Read all")
        .at(-1)
        .results.map((result) => /Text of \w|denied/.exec(result)?.[0])
        .sort(),
      ["Text of a", "Text of c", "denied"],
    );
  });

  it("is told again, with its answers, when its hook comes after its ring @full", async () => {
    await world.json(["connect", "claude"]);
    const rings = await world.listenForRings({ withRepeats: true });
    const terminal = await world.openOutside();
    const [launcher, gate] = [join(world.stateFolder, "bin/handbell-hook"), join(world.root, "gate")];
    execFileSync("mkfifo", [gate]);
    world.write(launcher, world.read(launcher).replace("\n", `\n[ "$2" = ask ] && : <'${gate}'\n`));
    await terminal.submit("Make the first");
    await ringsReach(rings, ["needs-input"]);

    await writeFile(gate, "");

    await ringsReach(rings, ["needs-input", "needs-input"]);
    const [early, late] = rings;
    assert.deepEqual([early.session.request, early.isRepeat, late.isRepeat], [undefined, undefined, true]);
    await world.ask("answerPermission", { id: late.session.request.id, allow: true });
    await terminal.shows("Dealt with the first.");
    assert.equal(world.read("first"), "");
  });

  it("is left to the agent with no window, in a headless run, and for a subagent @full", async () => {
    await world.json(["connect", "claude"]);
    const terminal = await world.openOutside();
    await terminal.submit("Make the first");
    await terminal.shows(rig.dialog.text);
    await noHookWaits();
    await world.session({ state: "needs-input", request: undefined });
    await allowIn(terminal, "first");

    await openWindow();
    assert.match((await world.runOutside("Make the second")).stdout, /Dealt with the second/);
    assert.equal(world.read("second"), undefined);

    world.model.on("Delegate this", { calls: [rig.tools.subagent("Make the third")] }, { text: "Delegated." });
    await terminal.submit("Delegate this");
    await terminal.shows(rig.dialog.text);
    await world.session({ state: "needs-input", request: undefined });
  });
});
