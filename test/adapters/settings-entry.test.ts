import assert from "node:assert/strict";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import { SettingsEntry } from "../../src/agents/connecting/settings-entry";

describe("Handbell's entry in an agent's settings", () => {
  let folder: string;
  beforeEach(() => {
    folder = mkdtempSync(join(tmpdir(), "handbell-entry-"));
  });
  afterEach(() => rmSync(folder, { recursive: true }));
  const path = () => join(folder, "settings.json");
  const entry = () => new SettingsEntry({ path: path(), setting: "plugin", isOurs: (value) => value === "ours" });

  for (const [kind, text] of Object.entries({
    "an empty file": "",
    "only a comment": "// Nothing yet\n",
    "no such setting": '{\n\t"theme": "dark" // Mine\n}\n',
    "an empty list": '{"plugin":[]}',
    "a byte order mark, CRLF and a trailing comma": '\uFEFF{\r\n  "plugin": [\r\n    "mine",\r\n  ],\r\n}\r\n',
  })) {
    it(`goes into a file with ${kind} once, and leaves it byte for byte`, () => {
      writeFileSync(path(), text);
      for (const _ of [1, 2]) entry().install("ours", new Set());

      const { plugin } = parse(readFileSync(path(), "utf8").replace("\uFEFF", ""));
      assert.deepEqual(plugin, text.includes('"mine"') ? ["ours", "mine"] : ["ours"]);
      entry().remove(new Set());
      assert.equal(readFileSync(path(), "utf8"), text);
    });
  }

  it("takes away a file that it made, and only itself from one that was rewritten", () => {
    entry().install("ours", new Set());
    entry().remove(new Set());
    assert.equal(existsSync(path()), false);

    writeFileSync(path(), JSON.stringify({ plugin: ["mine", "ours"], theme: "dark" }, null, 4));
    entry().remove(new Set());
    assert.deepEqual(JSON.parse(readFileSync(path(), "utf8")), { plugin: ["mine"], theme: "dark" });
  });

  it("refuses a file that does not parse, and says what to add", () => {
    writeFileSync(path(), "{ broken");
    assert.throws(() => entry().install("ours", new Set()), /not a valid JSON object.*"plugin".*"ours"/s);
    assert.equal(readFileSync(path(), "utf8"), "{ broken");
  });
});
