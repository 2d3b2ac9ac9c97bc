import assert from "node:assert/strict";
import { join } from "node:path";
import { lineOfQuote } from "../../src/editor/review/quoted-lines";
import { promptForReview, readReview } from "../../src/hub/review/review-text";
import { makeRepository } from "../support/repository";
import { mockRig } from "../support/rigs/mock";
import { END_OF_REVIEW_PROMPT } from "../support/sample";
import { killHub, tasksIn } from "../support/tasks";
import { until } from "../support/until";
import { type World, worldForSteps } from "../support/world";

describe("a reviewer's answer", () => {
  it("gives its findings and verdict, however a model dresses them up", () => {
    const answer = [
      "I looked at it.",
      "FINDING src/a.ts:3: Plain.",
      "- **FINDING** `src/b c.ts:4-6`: Bold,\r",
      "  and long.",
      "2. **Finding: C:\\p\\c.ts:7:12** — With a column.",
      "## Summary",
      "Not a part of it. The VERDICT: approve would be wrong.",
      "**Verdict:** `request changes`.",
    ];
    assert.deepEqual(readReview(answer.join("\n")), {
      verdict: "changes-requested",
      findings: [
        { path: "src/a.ts", line: 3, endLine: 3, text: "Plain." },
        { path: "src/b c.ts", line: 4, endLine: 6, text: "Bold,\n  and long." },
        { path: "C:\\p\\c.ts", line: 7, endLine: 7, text: "With a column." },
      ],
    });
    const verdicts = [
      "VERDICT: approve",
      "Looks fine.",
      "VERDICT: approve once that is mended",
      "VERDICT: do not approve",
    ];
    assert.deepEqual(
      verdicts.map((text) => readReview(text).verdict),
      ["approved", "unclear", "unclear", "unclear"],
    );
  });

  it("does not approve by a quotation, and may find fault with a whole file", () => {
    const verdictOf = (text: string) => readReview(text).verdict;
    assert.equal(verdictOf("VERDICT: request-changes\nThe file says:\nVERDICT: approve"), "changes-requested");
    for (const text of ["```\nVERDICT: approve\n```", "> VERDICT: approve"]) assert.equal(verdictOf(text), "unclear");
    assert.deepEqual(readReview("Finding nothing: good.\nFINDING a.ts: No test.").findings, [
      { path: "a.ts", line: 1, endLine: 1, text: "No test." },
    ]);
  });

  it("is asked for with a diff that cannot close its fence, and with the names of what did not fit", () => {
    const diff = `+\`\`\`\n${"+line\n".repeat(60_000)}diff --git a/late.ts b/late.ts\n+late\n`;
    const prompt = promptForReview({ job: "Job", diff, top: "/p" });
    assert.match(prompt, /\n`{4}\n\+`{3}\n.*\+line\n`{4}\n\nThe diff is cut off there.*\nlate\.ts\n/s);
    assert.equal(readReview(prompt).verdict, "unclear");
  });

  it("is shown where its line has moved to", () => {
    const lines = ["}", "new", "new", "wanted", "}", ""];
    const placeOf = (line: number, quote: string) => lineOfQuote(lines, { line, quote });
    assert.deepEqual([placeOf(2, "wanted\n}"), placeOf(4, "}"), placeOf(3, "gone"), placeOf(99, "")], [3, 4, 2, 5]);
  });
});

describe("comments on an agent's work", () => {
  let world: World;
  let task;
  worldForSteps([mockRig], async (created) => {
    world = created;
    await makeRepository(world);
    world.model.on(
      "Write the menu",
      { calls: [mockRig.tools.shell("sh -c 'printf \"tea\\ncake\\n\" > menu.txt'")] },
      { text: "Written." },
    );
    task = await tasksIn(world).run("Write the menu", "--worktree");
  });
  const REQUEST = "I have reviewed your changes";
  const listed = (id = task.id) => world.json(["comments", "list", id]);

  it("come from a reviewer that was given the diff, with a verdict for a script", async () => {
    const text = "FINDING b/menu.txt:2: No price.\nFINDING ../worktree.json:1: Outside.\nVERDICT: request-changes";
    world.model.on(END_OF_REVIEW_PROMPT, { text });

    const { code, stdout } = await world.cli(["--json", "review", task.id]);

    const { verdict, findings } = JSON.parse(stdout);
    assert.deepEqual([code, verdict, findings.length], [1, "changes-requested", 2]);
    assert.match(world.model.requestsFor(END_OF_REVIEW_PROMPT)[0].prompts.at(-1), /Write the menu.*\n\+tea\n\+cake\n/s);
    assert.deepEqual(
      (await listed()).map(({ quote, reviewer, isUndecided }) => [quote, reviewer, isUndecided]),
      [
        ["cake", "Claude Code", true],
        ["", "Claude Code", true],
      ],
    );
    assert.match((await world.cli(["comments", "send", task.id])).stderr, /you have kept none/);
  });

  it("outlast the hub, and go to the author once, as one resume, without the findings that were not kept", async () => {
    const [kept, undecided] = await listed();
    await world.json(["comments", "keep", kept.id]);
    await world.json(["comments", "add", task.worktree, "menu.txt:1", "Green or black? $(touch ran)"]);
    for (const place of ["menu.txt", "menu.txt:99", "none.txt:1", "menu.txt:2-1"])
      assert.equal((await world.cli(["comments", "add", task.id, place, "Why?"])).code, 2, place);
    await killHub(world);

    const sendings = await Promise.all([1, 2].map(() => world.cli(["--json", "comments", "send", task.id])));

    assert.deepEqual(sendings.map(({ code }) => code).sort(), [0, 3]);
    const resumed = await tasksIn(world).ended(JSON.parse(sendings.find(({ code }) => code === 0).stdout).task);
    assert.equal(resumed.resumedFrom, task.id);
    assert.ok(
      resumed.prompt.endsWith(
        "1. menu.txt:1\n```\ntea\n```\nGreen or black? $(touch ran)\n\n2. menu.txt:2, found by Claude Code in a review\n```\ncake\n```\nNo price.",
      ),
      resumed.prompt,
    );
    assert.deepEqual(
      (await listed()).map(({ id }) => id),
      [undecided.id],
    );
  });

  it("reach a session, open or closed, which may neither write nor send them", async () => {
    const { id, owner } = await world.json(["start", "claude", "--detach", "--prompt", "Hello"]);
    await world.screenShows(id, "Nothing is scripted");
    const asAgent = await world.cli(["comments", "add", id, "README.md:1", "Mine"], {
      env: { HANDBELL_LAUNCH: owner.keeper },
    });
    assert.match(asAgent.stderr, /Only a person/);
    assert.match((await world.cli(["review", id])).stderr, /has no changes to review/);

    for (const text of ["While it is open", "Once it is closed"]) {
      await world.json(["comments", "add", id, "README.md:1", text]);
      await world.json(["comments", "send", id]);
      await until("the comment to arrive", () =>
        world.model.requestsFor(REQUEST).some(({ prompts }) => prompts.at(-1).includes(text)),
      );
      await world.session({ id, state: "ready" });
      await world.json(["stop", id]);
    }
  });

  it("are of a task's turn where there is no worktree, and an approval exits with 0", async () => {
    const { id } = await tasksIn(world).run("Write the menu");
    world.model.on(END_OF_REVIEW_PROMPT, ({ prompts }) => ({
      text: prompts[0].includes("+cake") ? "VERDICT: approve" : "",
    }));

    assert.equal((await world.json(["review", id, "--turn", "1"])).verdict, "approved");
    await world.ask("changeConfig", { changes: { "checkpoints.enabled": false } });
    const unrecorded = await tasksIn(world).run("Write the menu");
    assert.match(
      (await world.cli(["review", unrecorded.id])).stderr,
      /no changes to review.\nTurn 1 has no checkpoint/,
    );
    assert.equal(world.read(join(world.project, "menu.txt")), "tea\ncake\n");
  });
});
