import assert from "node:assert/strict";
import Module from "node:module";
import { mock } from "node:test";

/** No real editor can be made to give these calls in this order. */
function loadWithoutEditor() {
  const load = Module._load;
  const editor = {
    EventEmitter: class {
      fire() {}
    },
  };
  const loading = mock.method(Module, "_load", (name, ...rest) => (name === "vscode" ? editor : load(name, ...rest)));
  try {
    return require("../../../src/editor/sessions/keeper-terminal");
  } finally {
    loading.mock.restore();
  }
}

describe("a terminal's end of a keeper", () => {
  it("attaches at the size that it was told last, even if that came before it was opened", async () => {
    const { KeeperTerminal } = loadWithoutEditor();
    const attachment = Promise.withResolvers();
    const keeper = { onNotice() {}, onClose() {}, request: async (...request) => attachment.resolve(request) };
    const terminal = new KeeperTerminal(async () => keeper, "claude");

    terminal.setDimensions({ columns: 120, rows: 14 });
    terminal.open({ columns: 80, rows: 30 });

    assert.deepEqual(await attachment.promise, ["attach", { size: { columns: 120, rows: 14 } }]);
  });
});
