import assert from "node:assert/strict";
import { CommandRun } from "../../../src/editor/command-run";
import { Drafts } from "../../../src/editor/drafts";

describe("text that was typed for a command", () => {
  let drafts: Drafts;
  const newRun = () => new CommandRun(drafts, () => {});
  const type = (text: string) => CommandRun.current.noteTyped("What next?", text);
  beforeEach(() => {
    const stored = new Map();
    drafts = new Drafts({ get: (key, otherwise) => stored.get(key) ?? otherwise, update: stored.set.bind(stored) });
  });

  it("is kept while the command fails, and forgotten once it is used", async () => {
    const refused = newRun().perform(() => {
      type("Go on");
      throw new Error("refused");
    });
    await assert.rejects(refused);
    assert.equal(drafts.for("What next?"), "Go on");

    await newRun().perform(() => CommandRun.current.noteGiven("Go on"));
    assert.equal(drafts.for("What next?"), undefined);
  });

  it("is kept when a command that this one ran fails and says so itself", async () => {
    const outer = newRun();
    const offered = await outer.perform(() => {
      type("Go on");
      return newRun().perform(() => CommandRun.current.fail());
    });

    assert.deepEqual([offered.text, offered.run === outer, drafts.for("What next?")], ["Go on", true, "Go on"]);
  });
});
