import assert from "node:assert/strict";
import { AGENTS, agentNamed } from "../../src/agents";
import { usersArguments } from "../../src/agents/terminal-arguments";

describe("a person's arguments for a launch", () => {
  const codex = agentNamed("codex");

  it("names one model, the launch's before the settings'", () => {
    const settings = ["-m", "old", "--search", "--model=older"];

    assert.deepEqual(usersArguments(codex, settings, {}), settings);
    assert.deepEqual(usersArguments(codex, settings, { model: "new" }), ["--model", "new", "--search"]);
    assert.deepEqual(usersArguments(codex, settings, { args: ["-m", "new"] }), ["--search", "-m", "new"]);
    assert.throws(() => usersArguments(codex, [], { model: "one", args: ["--model=two"] }), /both before and after/);
    assert.throws(() => usersArguments(codex, [], { model: "--yolo" }), /not the name of a model/);
  });

  for (const agent of AGENTS) {
    it(`refuses those with which ${agent.label} resumes or forks`, async () => {
      // These two may fork before they start, and then resume the copy.
      for (const kind of ["copilot", "opencode"].includes(agent.id) ? ["resume"] : ["resume", "fork"]) {
        const id = agent.id === "opencode" ? "ses_1" : crypto.randomUUID();
        const site = { program: { version: agent.program.lowestVersion } };
        const { args } = await agent.terminal.open({ kind, id, transcript: "/a.jsonl" }, site, "/project");
        assert.throws(() => usersArguments(agent, [], { args }), { kind: "refused" }, args.join(" "));
      }
    });
  }
});
