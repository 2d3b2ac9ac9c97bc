import assert from "node:assert/strict";
import { mkdirSync, rmSync } from "node:fs";
import { StateFolder } from "../../src/platform/state-folder";
import { QuestionQueue } from "../../src/sessions/questions/queue";
import { Grants } from "../../src/tasks/delegation/grants";
import { scratchFolderPerTest } from "../support/scratch";

describe("the queue of questions", () => {
  const scratch = scratchFolderPerTest();
  const draft = {
    kind: "call",
    asker: { asker: "A task", task: "one", cwd: "/" },
    summary: "bash: ls",
    detail: () => "ls",
    options: ["Allow", "Allow Always", "Deny"],
    otherwise: "The call was denied.",
  };

  it("takes the first answer, by number or by text, and tells a second how it ended", async () => {
    const queue = new QuestionQueue();
    const [first, second] = [queue.ask(draft), queue.ask({ ...draft, takesNoteWith: "Deny" })];
    assert.equal(queue.ofTask("one").length, 2);
    for (const wrong of ["0", "4", "al", "maybe"]) assert.throws(() => queue.answer(first.id, wrong), /1 \(Allow\)/);
    assert.throws(() => queue.answer(second.id, "Allow", "Take care."), /note cannot go with "Allow"/);

    queue.answer(first.id, "allow");
    queue.answer(second.id, "3", "No.");

    assert.deepEqual([(await first.answer).option, await second.answer], ["Allow", { option: "Deny", note: "No." }]);
    assert.throws(() => queue.answer(first.id, "Deny"), /is over\. The answer was "Allow"/);
    assert.deepEqual([queue.open, queue.ofTask("one")], [[], undefined]);
  });

  it("says how one ended that nobody answered", async () => {
    const [queue, withdrawal] = [new QuestionQueue(), new AbortController()];
    const asked = [queue.ask({ ...draft, timeoutMs: 1 }), queue.ask({ ...draft, withdrawn: withdrawal.signal })];
    withdrawal.abort();

    assert.deepEqual(await Promise.all(asked.map(({ answer }) => answer)), [undefined, undefined]);
    assert.deepEqual(
      queue.ended.map(({ ending }) => ending.message),
      ["Nobody answered within 0s. The call was denied.", "The agent stopped waiting. The call was denied."],
    );
  });

  it("keeps a grant's question open if the answer cannot be stored, and stores one that comes late", async () => {
    const [queue, gone] = [new QuestionQueue(), new AbortController()];
    const grants = new Grants(new StateFolder(scratch.path), queue, () => true);
    const grantee = { key: "claude:one", name: "One", workspace: "/shop", gone: gone.signal };
    const required = grants.require(grantee, "write", "write");
    const { id } = await new Promise((resolve) => queue.arrivals.on(resolve));
    mkdirSync(`${scratch.path}/grants.json`);

    assert.throws(() => queue.answer(id, "Always"), /does not count.*grants\.json/);
    assert.equal(queue.open.length, 1);

    rmSync(`${scratch.path}/grants.json`, { recursive: true });
    gone.abort();
    await assert.rejects(required, /nobody answered/);
    assert.equal(queue.answer(id, "Always").ending.isLate, true);
    assert.ok(grants.holds({ ...grantee, key: "claude:another" }, "write"));
  });
});
